"""Sets up and scores a blind comparison of Arc's plans with unaided ones. It starts no model.

python benchmarks/skills/compare.py sources TRIAL CLONES    # CLONES/OWNER/NAME is a clone
python benchmarks/skills/compare.py prepare TRIAL ROUND
python benchmarks/skills/compare.py shuffle TRIAL ROUND [CHANGE...]
python benchmarks/skills/compare.py tally TRIAL

TRIAL/preface.md, if there is one, is put before every brief.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from string import Template

import yaml

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CHANGES = yaml.safe_load((HERE / "changes.yaml").read_text("utf-8"))
TESTS = {"python": ".venv/bin/python -m pytest", "javascript": "npx jest"}
MOST_BYTES = 6_000


def run(folder: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=folder, check=True)


def sources(trial: Path, clones: str) -> None:
    """Each change's parent commit, with its test dependencies and no later history."""
    for name, change in CHANGES.items():
        folder, clone = trial / "sources" / name, Path(clones, change["repository"]).resolve()
        folder.mkdir(parents=True)
        parent = subprocess.check_output(["git", "rev-parse", f"{change['commit']}^"], cwd=clone, text=True)
        run(folder, "git", "init", "-q", "-b", "main")
        run(folder, "git", "fetch", "-q", "--no-tags", "--depth=50", clone.as_uri(), parent.strip())
        run(folder, "git", "reset", "-q", "--hard", "FETCH_HEAD")
        (folder / ".git/FETCH_HEAD").unlink()
        (folder / ".git/info/exclude").write_text(".venv\nnode_modules\n")
        if change["language"] == "javascript":
            run(folder, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
        else:
            install_python(folder, change["packages"].split())


def install_python(folder: Path, packages: list[str]) -> None:
    run(folder, "uv", "venv", "-q", "--relocatable", "--python", sys.executable)
    run(folder, "uv", "pip", "install", "-q", "--python", ".venv", ".", *packages)
    # A relative path that comes first, so that a copy of the folder runs the copy's code.
    site = next(folder.glob(".venv/lib/*/site-packages"))
    code = folder / "src" if (folder / "src").is_dir() else folder
    for package in code.glob("*/__init__.py"):
        shutil.rmtree(site / package.parent.name, ignore_errors=True)
    (site / "project.pth").write_text(os.path.relpath(code, site) + "\n")
    run(folder, "git", "clean", "-qfdx", "-e", ".venv")


def set_up(trial: Path, folder: Path, name: str, briefs: list[str], **values: Path) -> None:
    source, change = trial / "sources" / name, CHANGES[name]
    shutil.copytree(source, folder / "repo", symlinks=True, ignore=shutil.ignore_patterns("node_modules"))
    if (source / "node_modules").is_dir():
        (folder / "repo/node_modules").symlink_to(source / "node_modules")
    parts = [path for path in (trial / "preface.md", HERE / "briefs/common.md") if path.exists()]
    for brief in briefs:
        text = "\n".join(path.read_text("utf-8") for path in [*parts, HERE / f"briefs/{brief}.md"])
        filled = Template(text).substitute(
            values, folder=folder, request=change["request"], tests=TESTS[change["language"]]
        )
        (folder / f"{brief}.md").write_text(filled, "utf-8")


def prepare(trial: Path, round_name: str) -> None:
    """Freezes this Arc for the round. The unaided plans are written once, and serve every round."""
    frozen = trial / round_name / "frozen"
    frozen.mkdir(parents=True)
    run(frozen, "uv", "venv", "-q", "--python", sys.executable)
    run(frozen, "uv", "pip", "install", "-q", "--compile-bytecode", "--python", ".venv", ROOT)
    for part in ("skills", "agents"):
        shutil.copytree(ROOT / part, frozen / part)
    for name in CHANGES:
        if not (trial / "unaided" / name).exists():
            set_up(trial, trial / "unaided" / name, name, ["unaided"])
        set_up(trial, trial / round_name / name, name, ["planner", "critic"], frozen=frozen)


def shuffle(trial: Path, round_name: str, *names: str) -> None:
    for name in names or CHANGES:
        written = (trial / round_name / name / "plan.md").read_text("utf-8")
        _, frontmatter, body = re.split(r"(?m)^---\n", written, maxsplit=2)
        plans = {
            "arc": f"{body.strip()}\n\n```yaml\n{frontmatter}```\n",  # in the order that a person sees
            "unaided": (trial / "unaided" / name / "plan.md").read_text("utf-8"),
        }
        order = dict(zip("AB", random.sample(list(plans), 2), strict=True))
        folder = trial / "judging" / f"{round_name}-{name}"
        set_up(trial, folder, name, ["judge"])
        for letter, side in order.items():
            (folder / f"{letter}.md").write_text(plans[side], "utf-8")
        sizes = {"arc": len(written.encode()), "unaided": len(plans["unaided"].encode())}
        (trial / round_name / name / "key.json").write_text(json.dumps({"order": order, "sizes": sizes}))
        print(folder / "judge.md")


def tally(trial: Path) -> None:
    print("| Round | Change | Preferred | Margin | Arc's bytes | Unaided bytes |\n|---|---|---|---|---|---|")
    wins: dict[str, list[bool]] = {}
    for path in sorted(trial.glob("*/*/key.json")):
        round_name, name = path.parts[-3:-1]
        key, judged = json.loads(path.read_text()), trial / "judging" / f"{round_name}-{name}/verdict.json"
        if not judged.exists():
            print(f"| {round_name} | {name} | not judged | | | |")
            continue
        verdict, sizes = json.loads(judged.read_text("utf-8")), key["sizes"]
        side = key["order"][verdict["better"]]
        wins.setdefault(round_name, []).append(side == "arc" and sizes["arc"] < MOST_BYTES)
        print(
            f"| {round_name} | {name} | {side} | {verdict['margin']} | {sizes['arc']} | {sizes['unaided']} |"
        )
    for round_name, results in wins.items():
        print(f"\n{round_name}: Arc won {sum(results)} of {len(results)} at under {MOST_BYTES:,} bytes.")


if __name__ == "__main__":
    verbs: dict[str, Callable[..., None]] = {f.__name__: f for f in (sources, prepare, shuffle, tally)}
    if len(sys.argv) < 3 or sys.argv[1] not in verbs:
        sys.exit(__doc__)
    verbs[sys.argv[1]](Path(sys.argv[2]).resolve(), *sys.argv[3:])
