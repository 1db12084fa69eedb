"""Signed approvals with real keys, hand-over between clones, and parallel work trees."""

import json
import os
import subprocess
import time

import pytest
from following import follow_to_a_pass, relink
from scratch import GREET, REPORT, Repo, refused

from arc.commands.approve import approve
from arc.commands.check import check
from arc.commands.drop import drop
from arc.rules import digest
from arc.rules.task import read_files, store_files
from arc.store import tasks
from arc.team import signing

HELLO = GREET.replace('"hi"', '"hello"')


@pytest.fixture(scope="module")
def keys(tmp_path_factory, openssh):
    folder = tmp_path_factory.mktemp("keys")
    for name, passphrase in (("author", ""), ("lead", ""), ("outsider", ""), ("careful", "open sesame")):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", folder / name], check=True
        )
    return folder


@pytest.fixture(autouse=True)
def no_agent_or_askpass(monkeypatch):
    for name in ("SSH_AUTH_SOCK", "SSH_ASKPASS", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


def signer_line(keys, name):
    return f"{name}@example.com {(keys / f'{name}.pub').read_text()}"


def become(repo, keys, name):
    repo.git("config", "user.email", f"{name}@example.com")
    repo.git("config", "arc.signingkey", str(keys / f"{name}.pub"))


def team(repo, keys, more=""):
    lines = "".join(signer_line(keys, name) for name in ("author", "lead", "careful"))
    repo.write(".arc/allowed_signers", "\ufeff# The team\r\n\r\n" + lines.replace("\n", "\r\n"))
    repo.write(".arc/config.yaml", f"mode: team\n{more}")
    repo.commit()
    repo.git("checkout", "-b", "topic")
    become(repo, keys, "author")


def codes(repo):
    repo.commit()
    return sorted({failure["code"] for failure in check(repo.store, "main")["failures"]})


def approval_in(state, phase):
    return next(event for event in state["history"] if event["event"] == f"{phase} approved")


def test_signed_approvals_pass_and_name_the_signer(repo, keys):
    team(repo, keys)
    repo.finished()
    assert not codes(repo) and json.loads(repo.read(".arc/index.json"))["mode"] == "team"
    assert repo.run("check", "--base", "main").stdout.count("signed by author@example.com") == 4


@pytest.mark.parametrize(
    "how", ["unsigned", "forged", "replayed", "moved", "outsider", "made for git", "garbage"]
)
def test_an_approval_that_was_not_given_fails(repo, keys, how, tmp_path):
    team(repo, keys)
    other = repo.planned("do", check=None)
    drop(repo.store, other, channel="terminal")
    task = repo.finished()

    def forge(state):
        last = approval_in(state, "docs")
        if how == "unsigned":
            del last["signature"]
        elif how == "forged":
            repo.write("README.md", "Never seen.\n")
            files = read_files(state, last["files"])
            files["README.md"]["after"] = "100644 " + repo.git("hash-object", "README.md")
            last["files"] = store_files(state, files, [])
        elif how == "replayed":
            last["signature"] = approval_in(state, "verify")["signature"]
        elif how == "moved":
            last["signature"] = approval_in(repo.state(other), "plan")["signature"]
        elif how == "outsider":
            become(repo, keys, "outsider")
            last["signature"] = signing.ssh_sign(str(repo.path), last["id"], may_use_terminal=False)
        elif how == "made for git":
            command = ["ssh-keygen", "-Y", "sign", "-n", "git", "-f", keys / "author"]
            last["signature"] = subprocess.run(
                command, input=last["id"], capture_output=True, text=True
            ).stdout
        else:
            last["signature"] = "-----BEGIN SSH SIGNATURE-----\n한\0"
        relink(state)

    repo.edit_state(task, forge)
    assert repo.view(task)["status"] == "done"
    assert codes(repo) == ["unsigned" if how == "unsigned" else "bad_signature"]
    if how in ("unsigned", "forged"):
        follow_to_a_pass(repo)


def test_a_signed_task_cannot_be_copied_or_lose_a_rejection(repo, keys):
    team(repo, keys)
    task = repo.drafted("do", check=None)
    repo.project.submit(task)
    repo.reject("No", task)
    repo.project.submit(task)
    repo.approve(task)
    repo.write("src/greet.py", HELLO)
    repo.project.submit(task)
    whole = repo.state(task)
    repo.edit_state(task, lambda state: (state["history"].pop(2), relink(state)))
    assert codes(repo) == ["bad_signature"]

    repo.git("reset", "--soft", "main")
    repo.git("rm", "-f", f".arc/states/{task}.state.json")
    whole["id"] = "0badc0de"
    relink(whole)
    repo.write(".arc/states/0badc0de.state.json", json.dumps(whole))
    assert "bad_signature" in codes(repo)


def test_a_later_signature_does_not_vouch_for_an_unsigned_approval_before_it(repo, keys):
    team(repo, keys)
    repo.write(".arc/config.yaml", "mode: solo\n")
    task = repo.drafted("do", check=None)
    repo.write("stray.py", "x\n")
    repo.project.submit(task)
    repo.approve(task)
    repo.git("checkout", ".arc/config.yaml")
    repo.replace(repo.plan_path(task), "Users asked", "People asked")
    repo.project.submit(task)
    repo.approve(task)
    repo.project.submit(task)
    assert codes(repo) == ["unsigned"]


def test_a_key_or_a_mode_that_the_branch_set_counts_for_nothing(repo, keys):
    team(repo, keys)
    become(repo, keys, "outsider")
    task = repo.drafted("do", check=None)
    repo.project.submit(task)
    assert "Nothing was approved" in refused("bad_signature", repo.approve, task).hint
    repo.write(".arc/allowed_signers", signer_line(keys, "outsider"))
    repo.approve(task)
    repo.project.submit(task)
    assert codes(repo) == ["bad_signature"]

    repo.git("reset", "--hard", "main")
    repo.write(".arc/config.yaml", "mode: solo\n")
    repo.done({"src/greet.py": HELLO})
    assert codes(repo) == ["no_task", "unsigned"]


@pytest.mark.parametrize(
    "rule, code",
    [
        ("approvers:\n  Plan: [Lead@example.com]\n", "wrong_approver"),
        ("author_may_approve: false\n", "own_approval"),
    ],
)
def test_who_may_approve(repo, keys, rule, code):
    team(repo, keys, rule)
    task = repo.drafted("do", check=None)
    repo.project.submit(task)
    refused(code, repo.approve, task)
    repo.git("config", "user.email", "lead@example.com")  # the key decides, not the name
    refused(code, repo.approve, task)
    become(repo, keys, "lead")
    repo.approve(task)
    repo.project.submit(task)
    assert not codes(repo)

    become(repo, keys, "author")
    repo.write(".arc/config.yaml", "mode: team\n")
    repo.done({"src/greet.py": HELLO})
    repo.git("checkout", ".arc/config.yaml")
    assert codes(repo) == [code]
    follow_to_a_pass(repo, before_approving=lambda: become(repo, keys, "lead"))


def test_a_grant_needs_the_bases_leave(repo, keys):
    team(repo, keys)
    task = repo.drafted("do", check=None)
    repo.project.submit(task)
    refused("approve_through_off", repo.approve, task, through="impl")
    repo.write(".arc/config.yaml", "mode: team\napprove_through: true\n")
    repo.approve(task, through="impl")
    repo.git("checkout", ".arc/config.yaml")
    repo.write("src/greet.py", HELLO)
    repo.project.submit(task)
    assert codes(repo) == ["approve_through_off"]
    follow_to_a_pass(repo)


@pytest.mark.parametrize("granter, through", [("lead", "done"), ("author", "done"), ("author", "impl")])
def test_only_someone_who_may_approve_a_gate_may_grant_it(repo, keys, granter, through):
    team(repo, keys, "approve_through: true\napprovers: {impl: [lead@example.com]}\n")
    task = repo.drafted("do", check=None)
    repo.project.submit(task)
    assert "may not grant impl" in refused("wrong_approver", repo.approve, task, through=through).message
    become(repo, keys, granter)
    if granter == "author":
        repo.write(".arc/config.yaml", "mode: team\napprove_through: true\n")
    repo.approve(task, through=through)
    repo.git("checkout", ".arc/config.yaml")
    repo.write("src/greet.py", HELLO)
    repo.project.submit(task)
    assert codes(repo) == ([] if granter == "lead" else ["wrong_approver"])


def test_a_follow_up_is_no_way_round_the_approvers(repo, keys):
    team(repo, keys, "approvers: {plan: [lead@example.com]}\n")
    become(repo, keys, "lead")
    first = repo.project.new("A nit", amends=repo.done({"src/greet.py": HELLO}))["id"]
    repo.project.submit(first)
    repo.approve(first)
    become(repo, keys, "author")
    repo.write("src/greet.py", HELLO + "NIT = 1\n")
    second = repo.project.new("Another", amends=first)["id"]
    repo.project.submit(second)
    refused("wrong_approver", repo.approve, second)
    repo.write(".arc/config.yaml", "mode: team\n")
    repo.project.submit(second)
    repo.approve(second)
    repo.git("checkout", ".arc/config.yaml")
    assert "wrong_approver" in codes(repo)
    follow_to_a_pass(repo, before_approving=lambda: become(repo, keys, "lead"))


def test_where_nobody_may_approve_every_gate_the_hint_is_a_task_with_a_plan(repo, keys):
    team(repo, keys, "approvers: {plan: [author@example.com], impl: [lead@example.com]}\n")
    task = repo.done({"src/greet.py": HELLO})
    repo.write("src/greet.py", HELLO + "NIT = 1\n")
    assert "--base" in refused("wrong_approver", repo.project.new, "A nit", amends=task).hint
    assert codes(repo) == ["change_differs"]
    follow_to_a_pass(repo)


def test_arcs_own_key_comes_before_gits(repo, keys):
    team(repo, keys)
    repo.git("config", "user.signingkey", str(keys / "lead.pub"))
    repo.done({"a.py": "1\n"})
    repo.git("config", "--unset", "arc.signingkey")
    repo.done({"b.py": "1\n"})
    assert not codes(repo)
    signers = [task["approvals"][0]["signer"] for task in repo.project.check("main")["tasks"]]
    assert signers == ["author@example.com", "lead@example.com"]


def test_a_signer_who_is_limited_to_git_is_told_so(repo, keys):
    team(repo, keys)
    task = repo.drafted("do", check=None)
    repo.project.submit(task)
    repo.write(".arc/allowed_signers", signer_line(keys, "author").replace(" ", ' namespaces="git" ', 1))
    error = refused("bad_signature", repo.approve, task)
    assert 'namespaces="git,arc"' in error.hint
    repo.replace(".arc/allowed_signers", '"git"', '"git,arc"')
    assert repo.approve(task)["phase"] == "impl"


def test_with_no_key_nothing_is_approved(repo, keys):
    team(repo, keys)
    task = repo.drafted()
    repo.project.submit(task)
    repo.git("config", "--unset", "arc.signingkey")
    repo.git("config", "user.signingkey", "3AA5C34371567BD2")
    assert "arc.signingkey" in refused("signing_failed", repo.approve, task).hint
    repo.git("config", "--unset", "user.signingkey")
    assert "git config" in refused("no_signing_key", repo.approve, task).hint
    assert repo.view(task)["status"] == "waiting"


def test_a_key_with_a_passphrase_asks_at_the_terminal_and_never_in_a_chat(repo, keys):
    team(repo, keys)
    become(repo, keys, "careful")
    task = repo.drafted()
    shown = repo.project.submit(task)["digest"]
    error = refused("signing_failed", approve, repo.store, task, channel="dialog", digest=shown)
    assert "arc approve" in error.hint
    terminal = repo.terminal("approve")
    terminal.expect_exact("[y/N]")
    terminal.sendline("y")
    terminal.expect("passphrase")
    terminal.sendline("open sesame")
    terminal.read()
    assert repo.view(task)["phase"] == "impl"


def test_a_key_in_an_ssh_agent_named_by_its_public_half(repo, keys, monkeypatch, tmp_path_factory):
    team(repo, keys)
    socket = str(tmp_path_factory.mktemp("a") / "s")
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            while not os.path.exists(socket) and agent.poll() is None:
                time.sleep(0.05)
            monkeypatch.setenv("SSH_AUTH_SOCK", socket)
            subprocess.run(["ssh-add", "-q", keys / "lead"], check=True)
            repo.git("config", "arc.signingkey", "key::" + (keys / "lead.pub").read_text().strip())
            task = repo.done({"src/greet.py": HELLO})
        finally:
            agent.terminate()
    assert not codes(repo) and task
    assert repo.project.check("main")["tasks"][0]["approvals"][0]["signer"] == "lead@example.com"


def test_one_plans_a_second_approves_and_a_third_finishes(repo, keys, tmp_path):
    team(repo, keys, "author_may_approve: false\n")
    repo.git("config", "receive.denyCurrentBranch", "updateInstead")
    task = repo.drafted()
    repo.project.submit(task)
    repo.commit("Plan")
    lead, third = repo.clone(tmp_path / "lead"), repo.clone(tmp_path / "third")
    become(lead, keys, "lead")

    def lead_approves():
        lead.git("pull")
        assert lead.project.status()["active"] is None
        code, screen = lead.at_terminal("approve", answer="y")
        assert code == 0 and "Out of scope" not in screen, screen
        lead.commit("Approve")
        lead.git("push")
        third.git("pull")

    def third_submits():
        assert third.project.submit(task)["out_of_scope"] == []
        third.commit()
        third.git("push")
        lead_approves()

    lead_approves()
    assert third.json("resume", env={"CODEX_THREAD_ID": "1"})["data"]["writable"] == ["src/greet.py"]
    third.implement(task)
    third_submits()
    third.write(third.view(task)["artifacts"]["verify"], REPORT)
    third_submits()
    third.write("README.md", "It says hello.\n")
    third_submits()
    assert repo.view(task)["status"] == "done"
    assert repo.project.check("main")["files"] == ["README.md", "src/greet.py"]


def _approve_and_finish(repo, task):
    repo.approve(task)
    repo.implement(task)
    repo.project.submit(task)


MOVES = {
    "approve": lambda repo, task: repo.approve(task),
    "finish": _approve_and_finish,
    "reject": lambda repo, task: repo.reject("Not like this", task),
    "drop": lambda repo, task: drop(repo.store, task, channel="terminal"),
    "approve, reopen": lambda repo, task: (repo.approve(task), repo.project.reopen("plan", task=task)),
}


@pytest.mark.parametrize(
    "ours, theirs, style, ends",
    [
        ("approve", "approve", "merge", ("impl", "working")),
        ("reject", "approve", "diff3", ("impl", "working")),
        ("reject", "reject", "zdiff3", ("plan", "working")),
        ("approve", "finish", "merge", ("impl", "done")),
        ("finish", "finish", "diff3", ("impl", "done")),
        ("drop", "finish", "merge", ("impl", "done")),
        ("approve", "drop", "merge", ("impl", "dropped")),
        ("approve, reopen", "approve", "merge", ("plan", "working")),
    ],
)
def test_two_branches_advance_one_task(repo, ours, theirs, style, ends):
    task = repo.drafted("do")
    repo.project.submit(task)
    repo.commit()
    events = []
    for name, move in (("theirs", theirs), ("ours", ours)):
        repo.git("checkout", "-b", name, "main")
        MOVES[move](repo, task)
        repo.commit()
        events += repo.state(task)["history"]
    repo.git("-c", f"merge.conflictStyle={style}", "merge", "theirs", check=False)
    assert "arc resolve" in repo.run("status").stdout

    assert repo.run("resolve").returncode == 0
    repo.commit("Merge")
    history, view = repo.state(task)["history"], repo.view(task)
    assert set(map(digest.of_event, history)) == set(map(digest.of_event, events))
    assert (view["phase"], view["status"]) == ends and "<<<<<<<" not in repo.git("show", "HEAD")
    found = {failure["code"] for failure in check(repo.store, "main")["failures"]}
    assert found == set()


def test_two_approved_plans_merge_to_one_that_nobody_approved(repo):
    task = repo.drafted()
    repo.commit()
    for name, old in (("theirs", "Users asked"), ("ours", "Someone parses")):
        repo.git("checkout", "-b", name, "main")
        repo.replace(repo.plan_path(task), old, name)
        repo.project.submit(task)
        repo.approve(task)
        repo.commit()
    repo.git("merge", "theirs", check=False)
    repo.json("resolve")
    repo.commit("Merge")
    assert repo.view(task)["status"] == "stale" and repo.denial("src/greet.py")


def test_resolve_leaves_what_it_cannot_read(repo):
    assert repo.json("resolve")["data"] == {"resolved": []} and not (repo.path / ".arc").exists()
    task = repo.drafted()
    repo.write(path := f".arc/states/{task}.state.json", text := "<<<<<<< ours\n{\n=======\n")
    assert "git checkout --merge" in repo.json("resolve")["error"]["hint"] and repo.read(path) == text


def test_two_worktrees_stay_apart_and_see_each_other(repo, tmp_path):
    repo.git("worktree", "add", "-b", "side", str(tmp_path / "side"))
    side = Repo(tmp_path / "side")
    here, there = repo.planned(title="Here"), side.drafted(title="There", files=["src/**"])
    assert not repo.denial("src/greet.py") and side.denial("src/greet.py")
    assert [(row["id"], row["worktree"]) for row in repo.project.status()["worktrees"]] == [
        (there, str(side.path))
    ]
    assert "In other worktrees" in side.run("status").stdout

    side.project.submit(there)
    assert f"Overlaps open task {here} (Here): src/**" in side.summary(there)
    side.approve(there)
    side.write("src/other.py", "OTHER = 2\n")
    side.commit()
    repo.implement(here)
    assert repo.project.submit(here)["out_of_scope"] == []
    assert list(tasks.named(repo.store, here).submitted) == ["src/greet.py"]


def test_a_plans_gate_warns_only_of_a_real_overlap(repo):
    first = repo.planned(title="First")
    for files, warned in ((["src/other.py"], False), (["src/*.py"], True)):
        task = repo.drafted(files=files)
        repo.project.submit(task)
        assert (f"Overlaps open task {first}" in repo.summary(task)) == warned
