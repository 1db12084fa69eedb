"""Crowded, starved and suspended writers, and damaged files. Kills are in test_kills.py."""

import json
import os
import resource
import shlex
import signal
import subprocess
import sys

import pytest
from scratch import ARC, Repo, refused

from arc.rules import limits
from arc.store.state import state_path

INDEX = ".arc/index.json"
CACHES = (INDEX, ".arc/local/rows.json", ".arc/local/config.json")


def all_at_once(repo, commands):
    started = [
        subprocess.Popen([ARC, *words, "--json"], cwd=repo.path, stdout=subprocess.PIPE) for words in commands
    ]
    replies = [json.loads(process.communicate()[0]) for process in started]
    assert all(reply["ok"] for reply in replies), replies
    return [reply["data"] for reply in replies]


def files_of_arc(repo):
    return {path: path.read_bytes() for path in (repo.path / ".arc").rglob("*") if path.is_file()}


def index_of(repo):
    return json.loads(repo.read(INDEX))


def hook(repo, path):
    edit = {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": path}}
    done = repo.run("hook", "claude", stdin=json.dumps(edit))
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_16_processes_write_one_task(repo):
    steps = [f"S{n}" for n in range(1, 17)]
    more = "".join(f"  - {{id: {step}, text: More, files: [{step}.py]}}\n" for step in steps[1:])
    task = repo.planned(more=more)
    all_at_once(repo, [["step", step] for step in steps])
    marked = [step for event in repo.state(task)["history"] for step in event.get("steps", [])]
    assert sorted(marked) == sorted(steps)


def test_16_processes_start_a_task_each(repo):
    started = all_at_once(repo, [["new", f"Task {n}"] for n in range(16)])
    titles = {view["id"]: view["title"] for view in started}
    assert len(titles) == 16
    assert {id: row["title"] for id, row in index_of(repo)["tasks"].items()} == titles
    for view in started:
        assert repo.state(view["id"])["title"] == view["title"]
        assert repo.denial(view["artifacts"]["plan"]) is None
    assert repo.denial("src/greet.py")


@pytest.mark.parametrize(("command", "room"), [("step S1", 0), ("step S1", 2_000), ("new Another", 1_000)])
def test_a_write_that_runs_out_of_room_changes_nothing(repo, command, room):
    task = repo.planned()
    before, listed = repo.read(state_path(task)), repo.project.status()
    done = subprocess.run(
        [ARC, *command.split(), "--json"],
        cwd=repo.path,
        capture_output=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # or a cut .pyc would be left behind
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "write_failed")
    assert repo.read(state_path(task)) == before
    assert repo.project.status() == listed
    assert not list(repo.path.rglob("*.tmp"))
    assert repo.project.step("S1")["steps"][0]["done"]


def test_on_a_full_disk_readers_go_on_and_a_writer_says_why(repo, tmp_path):
    task, disk = repo.planned(), tmp_path / "disk"
    disk.mkdir()
    in_a_namespace = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = f"mount -t tmpfs -o size=1m tmpfs {shlex.quote(str(disk))}"
    if sys.platform != "linux" or subprocess.run([*in_a_namespace, mount], capture_output=True).returncode:
        pytest.skip("a small disk of its own needs Linux's user namespaces")
    script = f"""
        {mount}; cp -R . ../disk/project; cd ../disk/project; rm {INDEX}
        cat /dev/zero > ../filler || true
        "$0" step S1 --json || true
        "$0" status --json
        rm ../filler
        "$0" step S1 --json
    """
    done = subprocess.run([*in_a_namespace, script, ARC], cwd=repo.path, capture_output=True, text=True)
    failed, status, again = map(json.loads, done.stdout.splitlines())
    assert "No space left" in failed["error"]["message"]
    assert (status["data"]["active"], status["data"]["task"]["steps"][0]["done"]) == (task, False)
    assert again["data"]["steps"][0]["done"]


def test_a_suspended_lock_holder_stops_only_writers(repo):
    task = repo.planned()
    holding = (
        "import os, signal; from arc.store import Store\n"
        "with Store.find('.').lock(): os.kill(os.getpid(), signal.SIGSTOP)"
    )
    with subprocess.Popen([sys.executable, "-c", holding], cwd=repo.path) as holder:
        try:
            assert os.WIFSTOPPED(os.waitpid(holder.pid, os.WUNTRACED)[1])
            writer = subprocess.Popen([ARC, "step", "S1", "--json"], cwd=repo.path, stdout=subprocess.PIPE)
            (repo.path / INDEX).unlink()
            assert repo.json("status")["data"]["active"] == task
            assert repo.json("log")["ok"] and repo.json("show")["ok"]
            assert not hook(repo, "src/greet.py") and "deny" in hook(repo, "src/other.py")
            error = json.loads(writer.communicate()[0])["error"]
        finally:
            holder.send_signal(signal.SIGKILL)
    assert error["code"] == "locked" and f"{limits.LOCK_SECONDS} seconds" in error["message"]
    assert "suspended" in error["hint"]
    assert repo.project.step("S1")["steps"][0]["done"]


def edited(**fields):
    return lambda text: json.dumps(json.loads(text) | fields)


DAMAGE = {
    "truncated": (lambda text: text[: len(text) // 2], "damaged_state"),
    "empty": (lambda text: "", "damaged_state"),
    "zeros": (lambda text: "\0" * len(text), "damaged_state"),
    "a list": (lambda text: "[]", "damaged_state"),
    "endless nesting": (lambda text: "[" * 100_000, "damaged_state"),
    "a wrong type": (edited(history=[7]), "damaged_state"),
    "another task's": (edited(id="0badc0de"), "damaged_state"),
    "merge markers": (lambda text: f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> b\n", "conflicted_state"),
    "a newer version": (edited(version=99), "newer_state"),
    "UTF-16": (lambda text: text.encode("utf-16"), "not_utf8"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_state_is_named_and_left_alone_while_the_rest_work(repo, kind):
    damage, code = DAMAGE[kind]
    sound, broken = repo.planned(), repo.drafted()
    path = state_path(broken)
    repo.write(path, damage(repo.read(path)))
    content = (repo.path / path).read_bytes()

    status = repo.project.status()
    assert [row["id"] for row in status["tasks"]] == [sound]
    assert [(problem["code"], path in problem["message"]) for problem in status["problems"]] == [(code, True)]
    for verb in (repo.project.resume, repo.project.submit, repo.project.verify, repo.approve):
        assert path in refused(code, verb, broken).message
    refused(code, repo.project.step, "S1")  # it could be meant, so the other is not picked in its place
    assert path in repo.denial("src/other.py") and repo.denial("src/greet.py") is None

    assert repo.project.step("S1", task=sound)["steps"][0]["done"]
    assert path in repo.project.log()["problems"][0]["message"]
    assert (repo.path / path).read_bytes() == content


def test_a_damaged_state_does_not_trap_the_person(repo):
    task = repo.planned()
    repo.commit()
    repo.write(state_path(task), "")
    assert "deny" in hook(repo, "src/greet.py")
    assert f"{state_path(task)} cannot be read: it is empty" in repo.run("status").stdout
    assert repo.at_terminal("pause", answer="y")[0] == 0
    assert not hook(repo, "src/greet.py")
    repo.git(*repo.project.status()["problems"][0]["hint"].split("`")[1].split()[1:])
    assert repo.project.resume()["phase"] == "impl"


def places_in(value, place=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in inner:
        yield (*place, key)
        yield from places_in(item, (*place, key))


def test_no_missing_or_mistyped_field_of_a_state_crashes_a_reader(repo):
    task = repo.verified()
    sound, outcomes = repo.read(state_path(task)), set()
    for place in places_in(json.loads(sound)):
        for wrong in ([], [None]):
            holder = state = json.loads(sound)
            for key in place[:-1]:
                holder = holder[key]
            if wrong:
                holder[place[-1]] = wrong[0]
            else:
                del holder[place[-1]]
            repo.write(state_path(task), json.dumps(state))
            assert repo.denial("LICENSE"), place
            outcomes.add("problems" in repo.project.log())
    assert outcomes == {True, False}


@pytest.mark.parametrize("damage", [None, "", '{"version": 2, "tas', "[]", '{"version": 2, "tasks": [1]}'])
def test_a_missing_or_damaged_index_is_rebuilt(repo, damage):
    repo.configure("mode: solo\n")
    repo.drafted(title="Earlier")
    repo.planned()
    status, index = repo.project.status(), index_of(repo)
    for path in CACHES:
        (repo.path / path).unlink()
        if damage is not None:
            repo.write(path, damage)
    assert repo.denial("src/other.py")
    assert repo.json("status")["data"] == status
    assert index_of(repo) == index


def test_an_index_behind_a_pull_is_rebuilt(repo, tmp_path):
    moved, removed = repo.drafted(), repo.drafted()
    repo.commit()
    clone = repo.clone(tmp_path / "clone")
    assert len(clone.json("status")["data"]["tasks"]) == 2
    repo.project.submit(moved)
    repo.approve(moved)
    added = repo.drafted()
    repo.git("rm", state_path(removed))
    repo.commit()
    clone.git("pull")

    phases = {moved: "impl", added: "plan"}
    assert {row["id"]: row["phase"] for row in clone.json("status")["data"]["tasks"]} == phases
    assert {id: row["phase"] for id, row in index_of(clone)["tasks"].items()} == phases
    assert clone.git("status", "--porcelain") == ""


def test_a_remembered_row_does_not_outlive_an_edit_that_keeps_size_and_time(repo):
    task = repo.planned()
    paths = [repo.path / state_path(task), repo.path / repo.plan_path()]
    for path in paths:
        os.utime(path, (1e9, 1e9))
    assert repo.json("status")["data"]["tasks"][0]["status"] == "working"
    repo.replace(paths[1], "Users", "Asers")
    os.utime(paths[1], (1e9, 1e9))
    assert repo.project.status()["tasks"][0]["status"] == "stale"


def test_unknown_fields_survive_a_write(repo):
    task = repo.planned()
    state, index = repo.state(task), index_of(repo)
    for holder in (state, *state["history"], index, index["tasks"][task]):
        holder["x-tracker"] = {"ticket": "가-7", "points": [1.5, None]}
    repo.write(state_path(task), json.dumps(state))
    repo.write(INDEX, json.dumps(index))
    repo.implement(task)
    assert repo.json("submit")["ok"] and repo.approve()["phase"] == "verify"

    after = repo.state(task)
    assert after["history"][:3] == state["history"] and after["x-tracker"] == state["x-tracker"]
    index["tasks"][task]["phase"] = "verify"
    assert index_of(repo) == index


@pytest.mark.parametrize(
    "path",
    ["../outside.md", "{outside}", ".arc/plans/../../../outside.md", ".arc/plans/..\\..\\x.md", ".git/x.md"],
)
def test_a_state_that_points_outside_is_refused(repo, tmp_path, path):
    task, outside = repo.drafted(), tmp_path / "outside.md"
    damage = edited(artifacts={"plan": path.format(outside=outside)})
    repo.write(state_path(task), damage(repo.read(state_path(task))))
    repo.commit()
    clone = repo.clone(tmp_path / "clone")
    assert "outside .arc/plans" in clone.json("status")["data"]["problems"][0]["message"]
    for verb in (clone.project.resume, clone.project.show, clone.project.submit):
        refused("damaged_state", verb, task)
    assert not outside.exists()


def test_a_slug_that_points_outside_stays_a_name(repo, tmp_path):
    task = repo.drafted()
    repo.write(state_path(task), edited(slug="/../../../x", artifacts={})(repo.read(state_path(task))))
    assert repo.project.resume()["artifacts"] == {"plan": f".arc/plans/{task}-x.plan.md"}


@pytest.mark.parametrize("linked", [".arc", ".arc/plans", ".arc/local", INDEX])
def test_a_link_that_came_with_a_clone_is_not_written_through(tmp_path, linked):
    theirs, ours = Repo.create(tmp_path / "theirs"), Repo.create(tmp_path / "ours")
    ours.drafted()
    task = theirs.drafted()
    (theirs.path / linked).rename(tmp_path / "set aside")
    (theirs.path / linked).symlink_to(ours.path / linked)
    before = files_of_arc(ours)

    replies = [theirs.json("status"), theirs.json("submit", task), theirs.json("new", "Another")]
    assert files_of_arc(ours) == before
    assert linked == INDEX or "outside_project" in json.dumps(replies)


def test_a_link_within_the_project_is_not_written_through_either(repo):
    repo.drafted()
    (repo.path / INDEX).unlink()
    (repo.path / INDEX).symlink_to(repo.path / "README.md")
    (repo.path / ".arc/plans").rename(repo.path / "docs")
    (repo.path / ".arc/plans").symlink_to(repo.path / "docs")
    assert repo.project.status()["tasks"]
    refused("outside_project", repo.project.new, "Another")
    assert repo.read("README.md") == "# Greeter\n" and len(os.listdir(repo.path / "docs")) == 1


def test_a_plan_that_is_a_pipe_does_not_hang_a_reader(repo):
    repo.planned()
    plan = repo.path / repo.plan_path()
    plan.unlink()
    os.mkfifo(plan)
    assert "is not a file" in repo.json("status")["data"]["problems"][0]["message"]
    assert "deny" in hook(repo, "src/greet.py")
    plan.unlink()
    assert repo.project.resume()["status"] == "working"


def test_a_plan_that_links_to_a_private_file_is_not_shown(repo, tmp_path):
    repo.drafted()
    plan = repo.path / repo.plan_path()
    plan.rename(tmp_path / "private.md")
    plan.symlink_to(tmp_path / "private.md")
    refused("outside_project", repo.project.show)
    refused("outside_project", repo.project.submit)
