"""At a limit, all is well. Past it, the refusal is clear, and needs little memory and work."""

import json
import os
import resource
import subprocess

import pytest
from scratch import ARC, plan_text, refused

from arc.commands.drop import drop
from arc.rules import limits
from arc.store import tasks
from arc.store.state import state_path

MEGABYTE = 2**20
# Ten lines that would unfold into a thousand million values.
LAUGHS = "l0: &l0 [ha]\n" + "".join(f"l{n}: &l{n} [{f'*l{n - 1},' * 10}]\n" for n in range(1, 10))


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (90 * MEGABYTE, 90 * MEGABYTE))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))  # far above need: it stops only a runaway


def capped(repo, *words):
    done = subprocess.run([ARC, *words, "--json"], cwd=repo.path, capture_output=True, preexec_fn=cap)
    assert not done.stderr and 0 < len(done.stdout) < limits.REPLY_BYTES, done
    return json.loads(done.stdout)


def assert_refused(repo, words, code, cause):
    error = capped(repo, *words)["error"]
    assert error["code"] == code and cause in error["message"] and error["hint"], error


def steps(count):
    return plan_text(more="".join(f"  - {{id: T{n}, text: More, files: f{n}}}\n" for n in range(count - 1)))


def criteria(count):
    ids = [f"C{n}" for n in range(1, count + 1)]
    more = "".join(f"  - {{id: {id}, text: More}}\n" for id in ids[1:])
    return plan_text().replace("steps:", f"{more}steps:").replace("[C1]", json.dumps(ids))


def test_title(repo):
    refused("invalid_title", repo.project.new, "x" * (limits.TITLE_CHARACTERS + 1))
    assert_refused(repo, ["new", "x" * 100_000], "invalid_title", "1 to 200 characters")
    assert not (repo.path / ".arc").exists()
    assert capped(repo, "new", "𠀀" * limits.TITLE_CHARACTERS)["ok"]  # four bytes each, also in a file's name


def test_reason(repo):
    repo.project.submit(repo.drafted())
    assert "10000" in refused("invalid_reason", repo.reject, "x" * (limits.REASON_CHARACTERS + 1)).message
    assert repo.reject("x" * limits.REASON_CHARACTERS)["status"] == "working"


def test_artifact_size(repo):
    repo.drafted()
    path = repo.plan_path()
    repo.write(path, plan_text().ljust(limits.ARTIFACT_BYTES, "x"))
    assert capped(repo, "submit")["ok"] and repo.approve()["phase"] == "impl"
    for size in (limits.ARTIFACT_BYTES + 1, 2048 * MEGABYTE):
        os.truncate(repo.path / path, size)
        assert_refused(repo, ["submit"], "too_large", f"{path} is larger than 256 KB")
    assert_refused(repo, ["show"], "too_large", "256 KB")
    assert capped(repo, "status")["data"]["task"]["status"] == "stale"


@pytest.mark.parametrize("plan_with", [steps, criteria])
def test_steps_and_criteria(repo, plan_with):
    repo.drafted()
    repo.write(repo.plan_path(), plan_with(2_000))
    cause = f"`{plan_with.__name__}` has 2,000 entries, and the limit is 200"
    assert_refused(repo, ["submit"], "invalid_plan", cause)
    repo.write(repo.plan_path(), plan_with(201))
    assert "has 1 problem:" in refused("invalid_plan", repo.project.submit).message
    repo.write(repo.plan_path(), plan_with(200))
    assert repo.project.submit()["status"] == "waiting"


@pytest.mark.parametrize(
    ("yaml", "cause"),
    [
        ("docs: " + "[" * 200_000 + "\n", "line 11: Nested more than 16 deep"),
        ("docs:\n" + "- " * 100_000 + "x\n", "line 12: Nested more than 16 deep"),
        (LAUGHS, "line 11: YAML aliases and tags are not allowed"),
        ('docs: "' + "*a" * 7 + '"\n', "more than 6 wildcards"),
    ],
    ids=["brackets", "dashes", "aliases", "wildcards"],
)
def test_yaml_of_a_plan(repo, yaml, cause):
    repo.drafted(more=yaml)
    assert_refused(repo, ["submit"], "invalid_plan", cause)


@pytest.mark.parametrize("path", [".arc/config.yaml", ".arc/workflows/feature.yaml"])
def test_the_projects_own_yaml_has_the_same_limits(repo, path):
    code = "invalid_config" if "config" in path else "invalid_workflow"
    for text, cause in ((LAUGHS, "aliases"), ("a: " + "{a: " * 50_000, "16 deep")):
        repo.write(path, text)
        assert_refused(repo, ["new", "Title"], code, cause)
    os.truncate(repo.path / path, 2048 * MEGABYTE)
    assert_refused(repo, ["new", "Title"], "too_large", path)


@pytest.mark.parametrize("flood", ["yes line", "cat /dev/zero"])
def test_a_check_that_prints_100_mb(repo, flood):
    task = repo.planned(check=f"({flood} || true) | head -c 100000000; echo the end; exit 1")
    repo.project.step("S1")
    assert_refused(repo, ["verify"], "checks_failed", "the end")
    output = tasks.with_output(repo.store, task, repo.events(task)[-1]["results"][0])["output"]
    assert output.endswith("the end") and len(output.encode()) <= limits.CHECK_OUTPUT_BYTES


def test_state_size(repo):
    task = repo.drafted()
    os.truncate(repo.path / state_path(task), 2048 * MEGABYTE)
    assert_refused(repo, ["submit"], "damaged_state", "larger than 32 MB")


def test_a_task_at_the_state_limit_can_still_be_dropped(repo, monkeypatch):
    task = repo.planned()
    monkeypatch.setattr(limits, "STATE_BYTES", MEGABYTE)
    repo.write(state_path(task), json.dumps(repo.state(task) | {"x": "x" * (limits.STATE_BYTES - 30_000)}))
    assert "drop" in refused("too_large", repo.project.step, "S1").hint
    drop(repo.store, task, channel="terminal")
    assert repo.view(task)["status"] == "dropped"
