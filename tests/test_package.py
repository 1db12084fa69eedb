"""What is shipped: the skills, the generated reference, the context budget, the wheel and the tour."""

import asyncio
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import get_args

import jsonschema
import pexpect
import pytest
import yaml
from scratch import ROOT, plan_text
from skills_ref import validate

from arc.cli import command
from arc.commands.resume import Briefing
from arc.formats.markdown import Artifact
from arc.formats.review import read_review
from arc.rules.errors import FailureCode
from arc.rules.shapes import ConcernCode, Requirement
from arc.rules.standing import Status
from arc.server import build
from arc.store import tasks

SKILLS = ["plan", "impl", "verify", "docs", "do"]
BIN = Path(sys.executable).parent


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_conforms_and_names_only_what_exists(name):
    assert validate(ROOT / "skills" / name) == []
    _, frontmatter, body = (ROOT / "skills" / name / "SKILL.md").read_text("utf-8").split("---\n", 2)
    head = yaml.safe_load(frontmatter)
    assert head["description"].startswith("[Arc] Use ") and set(head["metadata"]) == {
        "role",
        "user-invocable",
    }
    assert re.findall(r"^<(\w+)>", body, re.M) == ["role", "workflow", "rules", "constraints"]
    assert "HARD GATE" in body.partition("<constraints>")[2]

    tools = {tool.name: tool.input_schema["properties"] for tool in asyncio.run(build().list_tools())}
    allowed = {tool.rpartition("__")[2] for tool in head["allowed-tools"].split()}
    assert allowed <= set(tools) - {"verify"}
    assert set(head["allowed-tools"].split()) == {
        f"mcp__{s}arc__{t}" for s in ("", "plugin_arc_") for t in allowed
    }

    commands = command().commands
    arguments = {argument for properties in tools.values() for argument in properties}
    flags = {flag for verb in commands.values() for parameter in verb.params for flag in parameter.opts}
    known = {
        *tools,
        *arguments,
        *SKILLS,
        *Briefing.__annotations__,
        *Status.__args__,
        "arc",
        "check",
        *("break", "open_findings", "nits"),
        "files",
    }
    known |= {path.stem for path in (ROOT / "agents").iterdir()}
    assert set(re.findall(r"`(\w+)`", body)) <= known
    assert set(re.findall(r"`arc ([a-z]+)", body)) | set(tools) <= set(commands)
    assert set(re.findall(r"--[a-z]+", body)) - {"--name"} <= flags
    assert {f"--{argument}" for argument in arguments - {"title", "steps", "project"}} <= flags


def test_the_context_budget_holds():
    benchmark = runpy.run_path(str(ROOT / "benchmarks/context.py"))
    measured = benchmark["measure"]()
    assert all(0 < measured[name] <= budget for name, budget in benchmark["BUDGETS"].items()), measured


def test_the_generated_reference_is_current():
    for path, text in runpy.run_path(str(ROOT / "scripts/generate.py"))["generated"]().items():
        assert (ROOT / path).read_text("utf-8") == text, f"{path} is behind: run `make generate`"


def test_the_schemas_accept_the_examples_and_refuse_a_mistyped_key():
    samples = [("workflow", path.read_text()) for path in ROOT.glob("*/workflows/*.yaml")]
    samples += [
        ("config", (ROOT / "examples/config.yaml").read_text()),
        ("plan", plan_text().split("---")[1]),
    ]
    for name, text in samples:
        validator = jsonschema.Draft202012Validator(
            json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
        )
        validator.validate(yaml.safe_load(text))
        assert not validator.is_valid({**yaml.safe_load(text), "mistyped": 1})


def test_links_in_the_manual_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/**/*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors_of(target), f"{page.name} links to {path}#{anchor}"


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_manual_stays_short():
    pages = [page.read_text("utf-8") for page in ROOT.glob("docs/*.md")]
    assert len(pages) <= 10 and len(" ".join(pages).split()) <= 12_000


def test_the_manual_names_every_key_and_code():
    manual = " ".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    names = {*get_args(ConcernCode), *get_args(FailureCode), *get_args(Requirement)}
    for schema in (json.loads(path.read_text()) for path in ROOT.glob("schemas/*.json")):
        names.update(
            key for part in (schema, *schema.get("$defs", {}).values()) for key in part["properties"]
        )
    assert [name for name in sorted(names) if not re.search(rf"`{name}\b|\b{name}:", manual)] == []


def test_each_benchmark_is_described():
    page = (ROOT / "benchmarks/README.md").read_text("utf-8")
    scripts = [path for path in ROOT.glob("benchmarks/*.py") if "__main__" in path.read_text("utf-8")]
    assert scripts and [path.name for path in scripts if f"benchmarks/{path.name}" not in page] == []


def test_the_manuals_plan_and_review_are_accepted(repo):
    plan, review = re.findall(r"(?s)```markdown\n(.*?)```", (ROOT / "docs/plans.md").read_text("utf-8"))
    task = repo.project.new("Expiry")
    repo.write(task["artifacts"]["plan"], plan)
    assert repo.project.submit()["status"] == "waiting"
    repo.approve(task["id"])
    approved = tasks.named(repo.store, task["id"])
    _, breaks, problems = read_review(Artifact(review), approved.plan, approved.rules, owed=["Q1"])
    assert list(breaks) == ["C1"] and problems == []


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the project as it is on disk."""
    copy = tmp_path_factory.mktemp("source") / "arc"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "dist"))
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run(["git", *arguments], cwd=copy, check=True)
    return copy


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout_it_runs_the_lifecycle(source, tmp_path, origin):
    def uv(*arguments):
        subprocess.run([BIN / "uv", "--quiet", *arguments], cwd=tmp_path, check=True)

    package = f"git+{source.as_uri()}"
    if origin == "wheel":
        uv("build", "--python", sys.executable, "--out-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
        carried = {"skills/plan/SKILL.md", "agents/verifier.md", "templates/workflows/do.yaml", "plugin.json"}
        assert {f"arc/_bundle/{name}" for name in carried} <= set(zipfile.ZipFile(package).namelist())
    uv("venv", "--python", sys.executable)
    uv("pip", "install", "--python", ".venv", package)

    tour = [tmp_path / ".venv/bin/python", source / "examples/tour.py"]
    if origin == "wheel":
        done = subprocess.run(tour, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0 and "uses script approvals" in done.stdout, done.stdout + done.stderr
        screen = done.stdout
    else:
        environment = {**os.environ, "NO_COLOR": "1"}
        output, code = pexpect.run(
            " ".join(map(str, tour)), 240, True, {r"\[y/N\]": "y\n"}, cwd=tmp_path, env=environment
        )
        screen = output.decode()
        assert code == 0 and screen.count("[y/N]") == 2, screen
    assert "plan ✓ → impl ✓ → verify ✓ → docs ✓" in screen and "Out of scope: notes.txt" in screen
    assert subprocess.check_output([tmp_path / ".venv/bin/arc-workflow", "--version"]).startswith(b"arc ")
