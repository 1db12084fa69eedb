"""benchmarks/quality on a made-up problem, with scripts in the place of models."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from scratch import ARC, ROOT, plan_text

CONFTEST = """
def pytest_addoption(parser):
    parser.addoption("--entrypoint")
    parser.addoption("--checkpoint")
"""
HIDDEN_TEST = """
import subprocess

def test_it_says_the_word(request):
    assert "{}" in subprocess.getoutput(request.config.getoption("--entrypoint"))
"""
CHOICE = "choices:\n  - {id: Q1, ask: 'Which word?', options: [red, green]}\n"


def harness(*arguments):
    command = [sys.executable, ROOT / "benchmarks/quality/run.py", *arguments]
    return subprocess.check_output(command, text=True)


def prepared(tmp_path, arm):
    problem = tmp_path / "clone/problems/colours"
    (problem / "tests").mkdir(parents=True)
    (problem / "config.yaml").write_text("entry_file: say\n")
    (problem / "tests/conftest.py").write_text(CONFTEST)
    for number, word in enumerate(["green", "blue", "pink"], 1):
        request = f"<!-- canary -->\nMake `%%%ENTRYPOINT:entry_command%%%` say colour {number}.\n"
        (problem / f"checkpoint_{number}.md").write_text(request)
        (problem / f"tests/test_checkpoint_{number}.py").write_text(HIDDEN_TEST.format(word))
    harness("prepare", tmp_path / "clone", tmp_path / "a run", "colours", "--arms", arm, "--arc", ARC)
    return tmp_path / "a run/colours"


def call(folder, command):
    """One use of an agent's shell tool, begun as its brief says."""
    enter = re.search(r"`(\. .*&& )`", (folder / "brief.md").read_text())[1]
    return subprocess.check_output(enter + command, shell=True, text=True, timeout=120)


def answer(folder, words):
    letter = call(folder, "mail next")
    call(folder, f"mail answer {letter.split()[1]} {words}")
    return letter


def exchange(sender, command, server, words):
    """What the server was shown, and what came back."""
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(call, sender, command)
        return answer(server, words), reply.result()


def scored(run):
    head, _, row, *_ = (line.strip("| ").split(" | ") for line in harness("score", run.parent).splitlines())
    return {name: int(cell) for name, cell in zip(head, row, strict=True) if cell.isdigit()}


def test_an_arm_gets_one_request_at_a_time_asks_once_and_is_scored(tmp_path):
    run = prepared(tmp_path, "asking")
    arm, owner = run / "asking", run / "owner"

    first = call(arm, "next")
    assert "`python say.py` say colour 1" in first and "canary" not in first
    assert call(arm, "next") == first
    assert [path.name for path in arm.glob("*.md") if "colour 2" in path.read_text()] == []

    letter, reply = exchange(arm, "ask 'Which colour?'", owner, "Green.")
    assert "Which colour?" in letter and reply.startswith("Green.")
    assert call(arm, "ask 'And the next one?'") == reply
    tests = run / re.search("Tests: (.*)", letter)[1]
    assert [path.name for path in tests.glob("test_*")] == ["test_checkpoint_1.py"]

    for words in ["green", "green red", "pink"]:
        last = call(arm, f"echo 'print(\"{words}\")' > say.py && next")
    assert last == call(owner, "mail next") == "All is over.\n"

    expected = {"tests": 3, "at 1": 0, "at 2": 1, "at 3": 0, "failing": 1, "broken later": 1}
    assert scored(run).items() >= (expected | {"interruptions": 1, "shell calls": 7}).items()


def test_the_owner_answers_arcs_real_gate(tmp_path):
    run = prepared(tmp_path, "arc")
    arm, owner = run / "arc", run / "owner"
    call(arm, "next")
    read = [call(arm, "skill plan"), call(arm, "arc new Colour --workflow do --json")]
    plan = json.loads(read[-1])["data"]["artifacts"]["plan"]
    (arm / "repo" / plan).write_text(plan_text(["say.py"], check="python say.py", more=CHOICE))
    read.append(call(arm, "arc submit --json"))

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(call, arm, "wait-for-owner")
        with pytest.raises(subprocess.CalledProcessError):
            answer(owner, "Q7=1")
        assert "Which word?" in answer(owner, "Q1=2")
    read.append(waiting.result())
    assert json.loads(read[-1])["data"]["answers"][0]["answer"] == "green"

    read.append(call(arm, "echo 'print(\"green\")' > say.py && arc verify --json"))
    letter, report = exchange(arm, "review 'Look at say.py'", run / "reviewer", "Nothing.")
    assert "name: verifier" in letter and "Look at say.py" in letter and report == "Nothing.\n"
    read += [report, call(arm, "arc submit --json")]
    assert json.loads(read[-1])["data"]["status"] == "done"

    call(arm, "next && touch two && next && touch three && next")
    figures = scored(run)
    assert (figures["failing"], figures["interruptions"], figures["reviewer's calls"]) == (2, 1, 2)
    assert figures["Arc's bytes"] == pytest.approx(len("".join(read).encode()), abs=len(read))
