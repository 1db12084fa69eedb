"""What a release stored opens in every later one. A sample here is never written again: add a new one."""

import json

from scratch import GREET, ROOT, Repo


def test_a_version_2_task_keeps_its_approvals_and_evidence_and_can_be_finished(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")  # the code is older than the task
    repo = Repo.create(tmp_path)
    text = (ROOT / "tests/samples/version-2.json").read_text("utf-8")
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
