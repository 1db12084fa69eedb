"""What a release stored opens in every later one. A sample here is never written again: add a new one."""

import json
import os
import subprocess
import sys

import pytest
from scratch import GREET, ROOT, Repo


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_task_keeps_its_approvals_and_evidence_and_can_be_finished(tmp_path, monkeypatch, version):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")  # the code is older than the task
    repo = Repo.create(tmp_path)
    text = (ROOT / f"tests/samples/version-{version}.json").read_text("utf-8")
    stored = json.loads(text)
    repo.git("checkout", "-b", "topic")
    repo.write(f".arc/states/{stored['id']}.state.json", text)
    repo.write("src/greet.py", GREET.replace('"hi"', '"hello"'))

    briefing = repo.project.resume()  # which also writes the approved artifacts again
    assert (briefing["phase"], briefing["status"], briefing["evidence"]) == ("docs", "working", "passed")
    assert briefing["steps"] == [{"id": "S1", "done": True}]
    assert repo.project.submit()["out_of_scope"] == []
    assert repo.approve()["status"] == "done"
    assert repo.state(stored["id"])["history"][: len(stored["history"])] == stored["history"]

    repo.commit()
    repo.git("checkout", "main")
    repo.write("src/greet.py", "import os\n" + GREET)
    repo.commit()
    repo.git("rebase", "main", "topic")
    assert repo.project.check("main")["files"] == ["src/greet.py"]


WITH_THE_RELEASE = """
import sys
from scratch import Repo, refused

repo = Repo(sys.argv[1])
repo.git("checkout", "-b", "topic")
finished = repo.finished()
repo.commit()
repo.git("checkout", "-b", "fixing", "main")
fixing = repo.planned("fix", files=["src/greet.py", "tests/t.sh"], check="sh tests/t.sh")
repo.write("tests/t.sh", "grep -q hello src/greet.py\\n")
refused("checks_failed", repo.project.verify)
repo.project.submit()
repo.implement(fixing)
repo.project.submit()
print(finished, fixing)
"""


@pytest.mark.parametrize(("commit", "version"), [("3e6de37", 2), ("bfca2a3", 3)])
def test_a_signed_store_that_a_release_wrote_opens_whole_and_goes_on(
    repo, tmp_path, openssh, commit, version
):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks the commit {commit}")
    release, key = tmp_path / "release", tmp_path / "key"
    release.mkdir()
    subprocess.run(["tar", "-x"], cwd=release, input=archive.stdout, check=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    repo.git("config", "user.signingkey", str(key))
    repo.write(".arc/allowed_signers", f"developer@example.com {key.with_suffix('.pub').read_text()}")
    repo.write(".arc/config.yaml", "mode: team\n")
    repo.commit()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(release), str(release / "tests")])}
    old = subprocess.run(
        [sys.executable, "-P", "-c", WITH_THE_RELEASE, repo.path],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert old.returncode == 0, old.stderr
    finished, fixing = old.stdout.split()
    stored = repo.state(fixing)
    assert stored["version"] == version

    view = repo.view(fixing)
    assert (view["status"], view["concerns"]) == ("waiting", []) and "failed before the fix" in repo.summary()
    assert repo.approve()["status"] == "done"
    assert repo.state(fixing)["version"] == 4 and repo.state(fixing)["history"][:-1] == stored["history"]
    repo.commit()
    for branch, task, gates in (("fixing", fixing, 2), ("topic", finished, 4)):
        repo.git("checkout", branch)
        (summary,) = repo.project.check("main")["tasks"]
        accepted = ["unproven"] if (version, task) == (3, finished) else []  # its review had no break
        assert summary["id"] == task and [concern["code"] for concern in summary["concerns"]] == accepted
        assert [approval["signer"] for approval in summary["approvals"]] == ["developer@example.com"] * gates
    assert repo.json("promises")["data"]["promises"][0]["name"] == f"{finished}.C1"


def test_a_state_has_a_line_to_an_event_and_each_list_once(repo):
    task = repo.finished()
    text = repo.read(f".arc/states/{task}.state.json")
    assert text.count("\n") <= 40 and text.count('"Change the greeting"') == 1
    assert text.count(repo.git("hash-object", "src/greet.py")) == 1
    assert repo.git("check-attr", "linguist-generated", f".arc/states/{task}.state.json").endswith("true")
