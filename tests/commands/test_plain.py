import re
import subprocess
import sys

import pytest
from scratch import ARC

from arc.__main__ import run_plain


@pytest.mark.parametrize(
    "words",
    [
        "",
        "-C",
        "-C .",
        "--json status",
        "status a b",
        "status -h",
        "step",
        "step S1 --task a",
        "step --all S1",
    ],
)
def test_other_forms_are_left_to_typer(words):
    assert run_plain(words.split()) is None


@pytest.mark.parametrize("words", ["S1", "S1 --json", "S9", "--json S9"])
def test_a_plain_step_answers_as_typer_does(repo, words):
    task = repo.planned()
    quick, whole = (repo.run("step", *words.split(), *more) for more in ([], ["--task", task]))
    assert (quick.returncode, quick.stdout, quick.stderr) == (whole.returncode, whole.stdout, whole.stderr)
    assert quick.returncode == ("S9" in words)


def test_a_plain_step_loads_no_heavy_library(repo):
    task = repo.planned()
    command = [sys.executable, "-X", "importtime", ARC, "step", "S1"]
    loaded = set(
        re.findall(r"\| +(\w+)", subprocess.run(command, cwd=repo.path, capture_output=True).stderr.decode())
    )
    assert "arc" in loaded and not loaded & {"typer", "pydantic", "yaml", "rich", "jinja2"}
    assert repo.view(task)["steps"] == [{"id": "S1", "done": True}]
