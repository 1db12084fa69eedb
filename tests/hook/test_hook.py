"""`arc hook`, run as a client runs it. tests/clients shows that the real clients send these payloads."""

import io
import json
import subprocess
import sys

import pytest
from hook_caller import ATTENDED, EDITS, Hook, patch
from scratch import Repo, plan_text

import arc.hook
from arc.clients import CLIENTS
from arc.commands.pause import pause
from arc.rules import limits

EACH_CLIENT = pytest.mark.parametrize("client", CLIENTS)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


# Edits


@pytest.mark.parametrize(("client", "tool", "arguments"), EDITS, ids=[f"{c}-{t}" for c, t, _ in EDITS])
def test_each_edit_tool_is_held_to_the_plan(repo, client, tool, arguments):
    hook, task = Hook(repo, client), repo.drafted()
    assert "has no approved plan" in hook.call(tool, arguments("src/greet.py"))
    assert hook.call(tool, arguments(repo.plan_path())) is None
    repo.project.submit(task)
    assert "waits for the person" in hook.call(tool, arguments("src/greet.py"))
    repo.approve(task)
    assert hook.call(tool, arguments(str(repo.path / "src/greet.py"))) is None
    denial = hook.call(tool, arguments(str(repo.path / "src/other.py")))
    assert "src/other.py" in denial and "src/greet.py" in denial and "`submit`" in denial


@EACH_CLIENT
def test_a_denial_tells_the_person_of_do_and_pause(repo, client):
    repo.drafted()
    _, tool, arguments = next(edit for edit in EDITS if edit[0] == client)
    reply = Hook(repo, client).send(CLIENTS[client].before_tool, tool_name=tool, tool_input=arguments("a.py"))
    seen = reply["reason" if client in ("copilot", "opencode") else "systemMessage"]
    assert "arc:do" in seen and ("/arc:pause" if client in ATTENDED else "`arc pause`") in seen


def test_every_file_in_a_patch_counts(repo):
    repo.planned(files=["src/greet.py", "new/**"])
    hook = Hook(repo, "codex")

    def denial(*headers, ends="\n"):
        text = patch("Update File: src/greet.py", *headers).replace("\n", ends)
        return hook.call("apply_patch", {"command": text})

    assert denial("Add File: new/한 글.py", "Move to: new/b.py", ends="\r\n") is None
    for verb in ("Add File", "Update File", "Delete File", "Move to"):
        assert "src/other.py" in denial("Add File: new/a.py", f"{verb}: src/other.py")
    assert denial("Add File: new/a.md\n+*** Add File: quoted.py") is None
    assert denial("Add File: new/a.md\n  *** Add File: indented.py")


def test_a_path_counts_as_the_file_it_leads_to(repo, tmp_path):
    repo.planned(files=["new/**"])
    (repo.path / "new").mkdir()
    (repo.path / "new/file").symlink_to("../src/other.py")
    (repo.path / "new/dangling").symlink_to("../src/absent.py")
    (repo.path / "new/folder").symlink_to("../src")
    (tmp_path / "door").symlink_to(repo.path)
    hook = Hook(repo, env={"HOME": str(tmp_path)})
    for path in (
        "new/../src/other.py",
        "new/absent/../../src/other.py",
        "new/file",
        "new/dangling",
        "new/folder/other.py",
        "new/folder/../src/other.py",
        "~/project/src/other.py",
        tmp_path / "door/src/other.py",
    ):
        assert "this edit of src/" in hook.edit(path), path
    assert hook.edit(tmp_path / "door/src/../new/a.py") is None


def test_the_project_is_that_of_the_file(repo, tmp_path):
    repo.planned()
    other = Repo.create(tmp_path / "other")
    assert Hook(repo).edit(other.path / "src/other.py") is None
    assert Hook(repo).edit(tmp_path / "notes.txt") is None
    assert Hook(other).edit(repo.path / "src/other.py")
    in_src = Hook(repo, "gemini", cwd=repo.path / "src")
    assert in_src.edit("greet.py") is None and in_src.edit("other.py")


def test_records_are_denied_even_where_the_plan_covers_everything(repo):
    task = repo.planned(files=["**"])
    hook = Hook(repo)
    assert hook.edit("anything.py") is None
    records = [
        f"states/{task}.state.json",
        "index.json",
        "config.yaml",
        "workflows/do.yaml",
        "local/taken.json",
    ]
    for path in [*(f".arc/{name}" for name in records), ".ARC/config.yaml", "src/.arc/x", ".git/config"]:
        assert "own files" in hook.edit(path), path


def test_other_tools_pass_where_a_client_ignores_the_matcher(repo):
    repo.drafted()
    assert Hook(repo).call("Read", {"file_path": "src/greet.py"}) is None
    assert Hook(repo, "copilot").call("Edit", {"command": "view", "path": "src/greet.py"}) is None


@pytest.mark.parametrize("content", ["", '{"id": ', "<<<<<<< ours\n", '{"version": 99}', "[]", b"\xff\xfe"])
def test_a_task_that_cannot_be_read_denies_and_is_named(repo, content):
    state = f".arc/states/{repo.planned()}.state.json"
    repo.write(state, content)
    hook = Hook(repo, env=ATTENDED["claude"])
    assert state in hook.edit("src/greet.py") and state in hook.note()
    hook.type("pause")
    assert hook.edit("src/greet.py") is None


@EACH_CLIENT
@pytest.mark.parametrize("past", ["never used", "paused", "cloned"])
def test_with_no_task_taken_up_it_is_silent_and_writes_nothing(repo, tmp_path, client, past):
    if past != "never used":
        repo.project.submit(repo.drafted())
        repo.commit()
    if past == "paused":
        pause(repo.store)
    if past == "cloned":
        repo = repo.clone(tmp_path / "clone")
    before, hook = snapshot(tmp_path), Hook(repo, client, env=ATTENDED.get(client))
    replies = [hook.edit("a.py"), hook.shell("arc approve"), hook.feed(b"not JSON")]
    replies += [hook.send(event, prompt="hello") for event in list(CLIENTS[client].events)[1:]]
    assert not any(replies) and snapshot(tmp_path) == before


def test_a_project_can_require_a_task(repo):
    repo.configure("require_task: true\n")
    assert "only within a task" in Hook(repo).edit("a.py")
    assert Hook(repo).shell("arc pause")
    pause(repo.store)
    assert Hook(repo).edit("a.py") is None


def test_a_call_that_cannot_be_read_is_denied(repo):
    repo.planned()
    hook = Hook(repo)
    for content in (b"", b"\xff", b"[]", b"{}", b"[" * 100_000):
        assert "cannot read" in hook.feed(content)["reason"]
    for arguments in (
        {"file_path": 7},
        {"file_path": None},
        {"file_path": "a\0b"},
        {"renamed": "a.py"},
        None,
    ):
        assert hook.call("Write", arguments), arguments


def test_the_payload_limit(repo, tmp_path):
    repo.planned()
    edit = {"file_path": str(repo.path / "src/greet.py"), "content": "x" * (limits.HOOK_PAYLOAD_BYTES - 1000)}
    assert Hook(repo).call("Write", edit) is None
    edit["content"] += "x" * 1000
    assert "larger than 32 MB" in Hook(repo).call("Write", edit)
    elsewhere = Hook(repo, cwd=tmp_path, env={"CLAUDE_PROJECT_DIR": str(repo.path)})
    assert "larger than 32 MB" in elsewhere.call("Write", edit)


@pytest.mark.parametrize("case", ["no task", "no plan", "allowed", "denied"])
def test_judging_an_edit_needs_few_modules_and_no_library_process_or_lock(repo, case):
    if case != "no task":
        repo.drafted() if case == "no plan" else repo.planned(
            files=["README.md" if case == "allowed" else "a"]
        )
    script = (
        "import sys; before = set(sys.modules); from arc.__main__ import main; main();"
        "print(*set(sys.modules) - before, file=sys.stderr)"
    )
    payload = {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"path": "README.md"}}
    with repo.store.lock():
        before = snapshot(repo.path)
        done = subprocess.run(
            [sys.executable, "-c", script, "hook", "claude"],
            cwd=repo.path,
            input=json.dumps(payload),
            capture_output=True,
            text=True,
        )
        assert snapshot(repo.path) == before
    assert ("this edit of README.md" in done.stdout) == (case in ("no plan", "denied"))
    packages = [name.partition(".")[0] for name in done.stderr.split()]
    slow = {"subprocess", "dataclasses", "pathlib", "shutil", "tempfile", "inspect", "threading", "datetime"}
    assert set(packages) - (sys.stdlib_module_names - slow) == {"arc"}
    assert packages.count("arc") <= 20, done.stderr


@EACH_CLIENT
def test_a_fault_in_arc_denies_only_where_arc_is_at_work(repo, tmp_path, client, monkeypatch, capsys):
    def answer(cwd, path):
        edit = {"tool_name": CLIENTS[client].edit_tools[0], "tool_input": {"path": str(path)}}
        payload = {"hook_event_name": CLIENTS[client].before_tool, "cwd": str(cwd), **edit}
        monkeypatch.chdir(cwd)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode())))
        assert arc.hook.main([client]) == 0
        return capsys.readouterr().out

    repo.planned()
    other = Repo.create(tmp_path / "other")
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.setattr(arc.hook.guard, "binding_of", lambda _: 1 / 0)
    assert '"deny"' in answer(repo.path, "src/greet.py")
    assert '"deny"' in answer(other.path, repo.path / "src/greet.py")
    assert not answer(other.path, "src/greet.py")


def test_a_requirement_that_arc_does_not_know_crashes_nothing(repo):
    task = repo.drafted()
    repo.replace(f".arc/states/{task}.state.json", '"criteria"', '"telepathy"')
    assert Hook(repo).edit("src/greet.py")
    assert "telepathy" in Hook(repo).send("SessionStart")["systemMessage"]


# A client's own files


@pytest.mark.parametrize(
    ("client", "path"),
    [
        ("claude", ".claude/agent-memory/verifier/MEMORY.md"),
        ("claude", ".claude/agent-memory-local/verifier/notes.md"),
        ("claude", "notes/plans/bright-fox.md"),
        ("claude", "memory/MEMORY.md"),
        ("gemini", "conductor/plan.md"),
        ("opencode", ".opencode/plans/1-bright-fox.md"),
    ],
)
def test_a_clients_own_plans_and_memory_are_never_denied(repo, client, path):
    repo.drafted()
    repo.write(".claude/settings.json", b'\xef\xbb\xbf{"plansDirectory": "./notes/plans/"}\r\n')
    repo.write(".claude/settings.local.json", json.dumps({"autoMemoryDirectory": "~/memory"}))
    env = {"HOME": str(repo.path), "GEMINI_PLANS_DIR": str(repo.path / "conductor")}
    assert Hook(repo, client, env=env).edit(repo.path / path) is None
    assert Hook(repo, client, env=env, cwd=repo.path / "src").edit(repo.path / path) is None
    assert Hook(repo, client, env=env).edit(repo.path / path.replace(".md", ".py"))
    assert Hook(repo, "codex", env=env).edit(repo.path / path)


def test_a_clients_home_may_be_a_link_into_the_project(repo, tmp_path):
    repo.drafted()
    repo.write("dotfiles/claude/settings.json", "{}")
    (tmp_path / ".claude").symlink_to(repo.path / "dotfiles/claude")
    hook = Hook(repo, env={"HOME": str(tmp_path)})
    assert hook.edit("~/.claude/plans/bright-fox.md") is None and hook.edit("~/.claude/CLAUDE.md")


def test_a_clients_own_folder_opens_nothing_else(repo):
    repo.planned()
    hook = Hook(repo)
    repo.write(".claude/agent-memory/keep.md", "")
    (repo.path / ".claude/agent-memory/link.md").symlink_to("../../README.md")
    assert hook.edit(".claude/agent-memory/link.md") and hook.edit(".claude/agent-memory/../../README.md")
    assert hook.edit("CLAUDE.md") and hook.edit(".claude/settings.json")
    for folder in (".", "..", ".arc", 7):
        repo.write(".claude/settings.json", json.dumps({"plansDirectory": folder}))
        assert hook.edit("README.md") and hook.edit(".arc/plans/other.md"), folder


def test_geminis_bare_plan_name_goes_to_its_plans_folder(repo, tmp_path):
    repo.planned(files=["NEW.md"])
    hook = Hook(repo, "gemini", env={"GEMINI_PLANS_DIR": str(tmp_path / "plans")})
    reply = hook.send(
        "BeforeTool", tool_name="write_file", tool_input={"file_path": "plan.md", "content": "x"}
    )
    assert reply["hookSpecificOutput"]["tool_input"] == {
        "file_path": str(tmp_path / "plans/plan.md"),
        "content": "x",
    }
    assert hook.edit("NEW.md") is None
    assert hook.edit("README.md") and hook.edit("docs/plan.md") and hook.edit("plan.py")


# Shell commands


@EACH_CLIENT
def test_a_persons_command_is_denied_with_no_way_around(repo, client):
    repo.drafted()
    hook = Hook(repo, client)
    assert "`approve` is not yours to run" in hook.shell("arc approve")
    assert hook.shell("echo x > src/other.py") is None, "the gate lists this"


def test_a_persons_command_is_denied_after_a_cd_out_of_the_project(repo, tmp_path):
    repo.drafted()
    hook = Hook(repo, cwd=tmp_path, env={"CLAUDE_PROJECT_DIR": str(repo.path)})
    assert hook.shell("arc -C project approve") and "Say hello" in hook.note()


# The note


@EACH_CLIENT
def test_the_note_gives_the_present_next_action_in_under_400_bytes(repo, client):
    task, hook = repo.drafted(title="한" * 200), Hook(repo, client)
    notes = [hook.note()]
    repo.project.submit(task)
    notes.append(hook.note())
    repo.approve(task)
    repo.implement(task)
    notes.append(hook.note())
    repo.write("src/greet.py", "hello = 2\n")
    notes.append(hook.note())
    repo.write(repo.plan_path(), plan_text(["**"]))
    notes.append(hook.note())
    expected = ["Fill in", "a person decides", "Call `resume`", "Call `resume`", "changed after approval"]
    for note, words in zip(notes, expected, strict=True):
        assert task in note and words in note and len(note.encode()) < 400


# The request


@pytest.mark.parametrize(
    ("client", "prompt"),
    [
        ("claude", "/arc:plan {}"),
        ("codex", "$arc:do {}"),
        (
            "copilot",
            'The user invoked the "/arc:plan" skill.\n<skill-context>\nARGUMENTS: {}\n</skill-context>',
        ),
    ],
)
def test_the_words_after_plan_or_do_become_the_tasks_request(repo, tmp_path, client, prompt):
    words = "say 안녕\nand nothing else"
    Hook(repo, client, cwd=tmp_path).send("UserPromptSubmit", prompt=prompt.format(words))
    assert not (tmp_path / ".arc").exists(), "it is no repository"
    Hook(repo, client).send("UserPromptSubmit", prompt=prompt.format(words))
    assert repo.git("status", "--porcelain") == ""
    task = repo.json("new", "Greet", env={"AI_AGENT": "1"})["data"]
    assert repo.read(task["artifacts"]["request"]) == words


def test_a_new_session_takes_out_the_break_of_a_killed_verify(repo):
    killed = (
        "import contextlib, os; from arc.checks import breaks; from arc.store import Store;"
        "breaks._standby = contextlib.nullcontext;"  # as when the power fails
        "breaks.attempt(Store.find('.'), {'file': 'src/other.py', 'old': '1', 'new': '2'}, lambda: os._exit(1))"
    )
    subprocess.run([sys.executable, "-c", killed], cwd=repo.path)
    assert repo.read("src/other.py") == "OTHER = 2\n"
    Hook(repo).send("SessionStart")
    assert repo.read("src/other.py") == "OTHER = 1\n"
