"""Sets problems of SlopCodeBench before agents, with and without Arc, and scores their work."""

import re
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import typer
import yaml
from desk import CHECKPOINTS, SERVES, Desk

HERE = Path(__file__).resolve().parent
BRIEFS = yaml.safe_load((HERE / "briefs.yaml").read_text())
ARMS = {"bare": [], "asking": ["ask"], "arc": ["arc", "skill", "review", "wait-for-owner"]}
app = typer.Typer(help=__doc__, add_completion=False)


@app.command()
def prepare(clone: Path, run: Path, problems: str, arms: str = "bare,asking,arc", arc: str = "arc"):
    """Prints the path of each agent's brief."""
    for name in problems.split(","):
        private = run.resolve() / name / "private"
        copy_problem(clone / "problems" / name, private)
        for arm in arms.split(","):
            desk = Desk(private.with_name(arm))
            venv.create(desk.folder / "venv", with_pip=True, symlinks=True)
            desk.repo.mkdir()
            for words in "init -b main", "config user.name Developer", "config user.email dev@example.com":
                desk.git(words)
            (desk.repo / ".gitignore").write_text("__pycache__/\n")
            if arm == "arc":
                subprocess.check_output([arc, "install", "--to", private / "plugin"])
                (desk.repo / ".arc").mkdir()
                (desk.repo / ".arc/config.yaml").write_text("script_approvals: true\n")
            desk.commit()
            seat(desk, ["next", *ARMS[arm]], ["builder", arm], desk.repo)
        for role, served in SERVES.items():
            if served & set(arms.split(",")):
                (private / role).mkdir()
                desk = Desk(private.with_name(role))
                seat(desk, ["mail"], [role, "mail"], desk.folder)


def copy_problem(source, private):
    private.mkdir(parents=True)
    config = yaml.safe_load((source / "config.yaml").read_text())
    entry = f"{config['entry_file']}.py"
    (private / "entry").write_text(entry)
    for number in CHECKPOINTS:
        text = re.sub(r"(?s)\A<!--.*?-->\n", "", (source / f"checkpoint_{number}.md").read_text())
        for mark, value in ("command", f"python {entry}"), ("file", entry):
            text = text.replace(f"%%%ENTRYPOINT:entry_{mark}%%%", value)
        (private / f"request-{number}.md").write_text(f"The program is `{entry}`.\n\n{text}")
        later = shutil.ignore_patterns(f"*checkpoint_[{number + 1}-9]*")
        tests = shutil.copytree(source / "tests", private / f"tests-{number}", ignore=later)
        (tests / "pytest.ini").write_text("[pytest]\ntimeout = 90\n")
        for asset, where in config.get("static_assets", {}).items():
            shutil.copytree(source / where["path"], tests / "assets" / asset)


def seat(desk, commands, parts, start):
    """Writes an agent's commands, its brief, and the script that counts its calls."""
    folder = desk.folder
    (folder / "bin").mkdir(parents=True)
    desk.log.touch()
    for command in commands:
        line = shlex.join([sys.executable, f"{HERE}/desk.py", str(folder), command])
        (folder / "bin" / command).write_text(f'#!/bin/sh\nexec {line} "$@"\n')
        (folder / "bin" / command).chmod(0o755)
    path = f"{folder}/bin:{start.parent}/venv/bin:$PATH"
    (folder / "enter").write_text(f'echo call 1 >> "{desk.log}"\ncd "{start}"\nexport PATH="{path}"\n')
    brief = "\n".join(BRIEFS[part] for part in [*parts, "common"])
    (folder / "brief.md").write_text(brief.replace("$folder", str(folder)))
    print(folder / "brief.md")


def hidden_tests(desk, number):
    """Whether each test up to a checkpoint passed on the work as it was then."""
    report = desk.private / f"{desk.role}-{number}.xml"
    if not report.exists():
        with TemporaryDirectory() as scratch:
            work = shutil.copytree(report.with_suffix(""), Path(scratch, "work"))
            tests = shutil.copytree(desk.private / f"tests-{number}", work / ".hidden")
            entry = [f"{desk.folder}/venv/bin/python", f"{work}/{(desk.private / 'entry').read_text()}"]
            command = [sys.executable, "-Pm", "pytest", tests, "--junitxml=../report"]
            command += [f"--entrypoint={shlex.join(entry)}", f"--checkpoint=checkpoint_{number}"]
            done = subprocess.run(command, cwd=work, capture_output=True, text=True)
            if done.returncode > 1:
                sys.exit(done.stdout + done.stderr)
            shutil.move(f"{scratch}/report", report)
    return {
        (case.get("classname"), case.get("name")): not {"failure", "error"} & {part.tag for part in case}
        for case in ElementTree.parse(report).iter("testcase")
    }


def figures(desk):
    seen, passed, broken, failing = set(), set(), set(), {}
    for number in CHECKPOINTS:
        results = hidden_tests(desk, number)
        failed = {test for test in results if not results[test]}
        failing[f"at {number}"] = len(failed - seen)
        broken |= failed & passed
        passed |= set(results) - failed
        seen |= set(results)
    reviewer = Desk(desk.folder.with_name("reviewer"))
    return {
        "tests": len(seen),
        **failing,
        "failing": sum(failing.values()),
        "broken later": len(broken),
        "interruptions": len(desk.recorded("owner")),
        "shell calls": len(desk.recorded("call")),
        "reviewer's calls": len(reviewer.recorded("call")) if desk.role == "arc" else 0,
        "Arc's bytes": sum(map(int, desk.recorded("bytes"))),
    }


@app.command()
def score(run: Path):
    """Prints the table, for the arms that have finished."""
    rows = []
    for arm in ARMS:
        problems = [path.parents[1] for path in sorted(run.resolve().glob(f"*/private/{arm}-3"))]
        found = {path.name: figures(Desk(path / arm)) for path in problems}
        if len(found) > 1:
            keys = found[problems[0].name]
            found[f"these {len(found)}"] = {key: sum(row[key] for row in found.values()) for key in keys}
        rows += [{"arm": arm, "problem": name, **row} for name, row in found.items()]
    if not rows:
        sys.exit("No arm has finished.")
    for cells in rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows):
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    app()
