"""What finished tasks promised: their criteria that have a check, and the files that those rest on."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, TypedDict

from arc import __version__
from arc.changes import diffs
from arc.changes.git import Git
from arc.changes.tree import Tree
from arc.rules.errors import ArcError
from arc.rules.evidence import checks_of, evidence_in_history, review_approved
from arc.rules.scope import Patterns, Scope, is_prose, overlap, step_patterns
from arc.rules.shapes import STATE_VERSION, Plan, Promise, Rules
from arc.rules.task import Task
from arc.rules.text import folded, some
from arc.store import LOCAL, Store, tasks
from arc.store.index import stamp_of
from arc.store.settings import load_config
from arc.store.state import state_path

_KNOWN = f"{LOCAL}/renames.json"


class Renames:
    """Git is asked only about a file that is gone."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def names_of(self, path: str) -> list[str]:
        """The path, and each name that it has had since."""
        names = [path]
        while not os.path.lexists(os.path.join(self._store.root, names[-1])):
            new = self._pairs.get(names[-1])
            if new is None or new in names:
                break
            names.append(new)
        return names

    @cached_property
    def _pairs(self) -> dict[str, str]:
        tree = Tree(self._store.root)
        with suppress(ArcError):
            if tree.git and tree.git.head:
                moved = {path: change for path, change in tree.dirty.items() if not all(change.values())}
                uncommitted = {
                    c.renamed_from: p for p, c in diffs.compare(tree, moved).items() if c.renamed_from
                }
                return self._committed(tree.git, tree.git.head) | uncommitted
        return {}

    def _committed(self, git: Git, head: str) -> dict[str, str]:
        """Since .arc/ was first committed. What was found is remembered, so that only new commits are read."""
        known = self._store.read_own(_KNOWN)
        last = git.commit(str(known.get("head"))) if known.get("root") == self._store.root else None
        pairs: dict[str, str] = known["pairs"] if last and isinstance(known.get("pairs"), dict) else {}
        if last != head:
            first = git.text("log", "--format=%H", "--diff-filter=A", head, "--", ".arc").rpartition("\n")[2]
            before = [f"^{last}"] if last else ["--not", f"{first or head}^@"]
            options = ("-z", "--reverse", "--format=", "-M", "--diff-filter=R", "--name-status", "--relative")
            words = git.text("log", *options, head, *before, "--").split("\0")
            pairs |= dict(zip(words[1::3], words[2::3], strict=False))
            self._store.cache(_KNOWN, json.dumps({"root": self._store.root, "head": head, "pairs": pairs}))
        return pairs


_LEGACIES = f"{LOCAL}/promises.json"
_FILE_NAME = re.compile(r"(?<![\w./@+-])[\w./@+-]+\.\w+")
_MOST_COMMANDS = 50
_NAMED_TO_A_COMMAND = 3
_MOST_LEFT_OUT = 20


class _Legacy(TypedDict):
    """What one task left to later ones. An unfinished task leaves nothing."""

    stamp: str | None
    owner: str
    """The task whose promises bear on `files`: itself, or the one that it follows up."""
    finished: str
    files: list[str]
    promises: list[Promise]
    seconds: dict[str, float]
    plan: Plan | None
    """Only the part that ends or changes earlier promises."""


class InForce(NamedTuple):
    promise: Promise
    task: str
    files: list[str]


class Inherited(NamedTuple):
    promises: list[Promise]
    left_out: list[str]


class Promises:
    def __init__(self, store: Store) -> None:
        self._store, self._renames = store, Renames(store)
        by_id = _legacies(store)
        self._legacies = sorted(by_id.values(), key=lambda legacy: legacy["finished"], reverse=True)
        for legacy in reversed(self._legacies):  # a follow-up of a follow-up belongs to the first task
            legacy["owner"] = by_id.get(legacy["owner"], legacy)["owner"]

    def on(self, wanted: Callable[[str], object] | None = None) -> list[InForce]:
        """Those in force, the latest first. Given `wanted`, only those on such files, with just those files."""
        files: dict[str, list[str]] = {}
        named: dict[str, str | None] = {}
        for legacy in self._legacies:
            for path in legacy["files"]:
                if path not in named:
                    names = self._renames.names_of(path)
                    named[path] = names[-1] if wanted is None or any(map(wanted, names)) else None
                if name := named[path]:
                    files.setdefault(legacy["owner"], []).append(name)
        in_force: list[tuple[Promise, str]] = []
        for legacy in reversed(self._legacies):
            if plan := legacy["plan"]:
                in_force = [(after, owner) for p, owner in in_force if (after := _under(plan, p))]
            in_force += [(promise, legacy["owner"]) for promise in reversed(legacy["promises"])]
        return [
            InForce({"name": p["name"], "text": p["text"], "check": p["check"]}, owner, files.get(owner, []))
            for p, owner in reversed(in_force)
            if wanted is None or owner in files
        ]

    def inherited_by(self, task: Task, plan: Plan, rules: Rules) -> Inherited:
        """Those that the plan changes, then as many as fit the time: first of the tasks that share the most with it."""
        ahead = list(self._queued_ahead(task))
        coming = [
            InForce(promise, id, overlap(step_patterns(theirs), step_patterns(plan)))
            for id, theirs in ahead
            for promise in _made_by(id, theirs)
        ]
        self._refuse_unknown([entry["promise"] for entry in plan.get("retires", [])], coming)
        found = [*(one for one in coming if one.files), *self.on(Patterns(step_patterns(plan)))]
        # Every task has been in the changelog.
        found.sort(key=lambda one: -sum(not is_prose(path) for path in set(one.files)))
        changed = [after for one in self.on() if (after := _under(plan, one.promise)) and "was" in after]
        promises = [one.promise for one in found]
        for earlier in (*(theirs for _, theirs in reversed(ahead)), plan):
            promises = [after for promise in promises if (after := _under(earlier, promise))]
        by_command: dict[str, list[Promise]] = {}
        for promise in (*changed, *(p for p in promises if p not in changed)):
            by_command.setdefault(promise["check"], []).append(promise)

        seconds = {command: s for legacy in self._legacies[::-1] for command, s in legacy["seconds"].items()}
        free = {check.command for check in checks_of(plan, rules)} | {promise["check"] for promise in changed}
        time_left, room = load_config(self._store)["promise_seconds"], _MOST_COMMANDS
        named: list[Promise] = []
        left_out: list[str] = []
        for command, own in by_command.items():
            if command not in free and (seconds.get(command, 0) > time_left or not room):
                left_out += [promise["name"] for promise in own]
                continue
            if command not in free:
                time_left, room = time_left - seconds.get(command, 0), room - 1
            named += own[:_NAMED_TO_A_COMMAND]
            if more := len(own[_NAMED_TO_A_COMMAND:]):
                named[-1] = {**named[-1], "more": more}
        if rest := left_out[_MOST_LEFT_OUT:]:
            left_out[_MOST_LEFT_OUT:] = [f"and {len(rest):,} more"]
        return Inherited(named, left_out)

    def retirer_of(self, task_id: str) -> str | None:
        """The latest finished task that ended or changed one of this task's promises."""
        own: list[Promise] = []
        found = None
        for legacy in reversed(self._legacies):
            if (plan := legacy["plan"]) and any(_under(plan, promise) != promise for promise in own):
                found = legacy["owner"]
            own += legacy["promises"] if legacy["owner"] == task_id else []
        return found

    def _queued_ahead(self, task: Task) -> Iterator[tuple[str, Plan]]:
        """The open tasks that come first. What they plan will be promised by the time that this one begins."""
        met = {task.id}
        while (id := tasks.waits_for(self._store, task)) and id not in met:
            met.add(id)
            task = tasks.named(self._store, id)
            if task.latest_plan:
                yield id, task.latest_plan

    def _refuse_unknown(self, retired: Sequence[str], coming: Sequence[InForce]) -> None:
        every = [promise for legacy in self._legacies for promise in legacy["promises"]]
        every += [one.promise for one in coming]
        if unknown := [name for name in retired if sum(is_among(promise, [name]) for promise in every) != 1]:
            hint = "`arc promises` lists them. Give each as TASK.C1, then `submit` again."
            raise ArcError("invalid_plan", f"`retires` names no promise by {some(unknown)}.", hint)


def is_among(promise: Promise, names: Sequence[str]) -> bool:
    """A name may give only the start of its task's id."""
    task, _, criterion = folded(promise["name"]).partition(".") if names else ("", "", "")
    written = (folded(name).partition(".") for name in names)
    return any(id == criterion and start and task.startswith(start) for start, _, id in written)


def _legacies(store: Store) -> dict[str, _Legacy]:
    """A state is read again only when its stat data change."""
    key, stored = [__version__, STATE_VERSION, store.root], store.read_own(_LEGACIES)
    known: dict[str, _Legacy] = stored.get("tasks", {}) if stored.get("key") == key else {}
    found: dict[str, _Legacy] = {}
    for task_id in store.task_ids():
        stamp = stamp_of(store, state_path(task_id))
        if stamp and task_id in known and known[task_id]["stamp"] == stamp:
            found[task_id] = known[task_id]
            continue
        with suppress(ArcError):  # `status` names it
            if task := tasks.read(store, task_id):
                found[task_id] = _legacy_of(task, stamp)
    if any(legacy["finished"] and legacy is not known.get(id) for id, legacy in found.items()):
        store.cache(_LEGACIES, json.dumps({"key": key, "tasks": found}))
    return {id: legacy for id, legacy in found.items() if legacy["finished"]}


def _legacy_of(task: Task, stamp: str | None) -> _Legacy:
    legacy: _Legacy = {
        "stamp": stamp,
        "owner": task.id,
        "finished": "",
        "files": [],
        "promises": [],
        "seconds": {},
        "plan": None,
    }
    if not task.closed or task.dropped or not task.plan:
        return legacy
    in_steps, is_doc = Scope(["steps"], task.plan).allows, Patterns(task.plan["docs"])
    passed = [e.result for e in evidence_in_history(task) if e.result and e.outcome == "passed"]
    legacy["finished"] = task.chain[-1]["timestamp"]
    legacy["files"] = [path for path in task.accepted if in_steps(path) or not is_doc(path)]
    legacy["seconds"] = {result["command"]: result["seconds"] for result in passed}
    if task.amends and not any(a["kind"] == "approved" and "plan" in a for a in task.chain):
        legacy["owner"] = task.amends  # it has no plan of its own
        return legacy
    review = review_approved(task)[0]
    not_met = [f"{task.id}.{v['id']}" for v in review["verdicts"] if not v["met"]] if review else []
    made = _made_by(task.id, task.plan)
    legacy["promises"] = [p for p in made if p["check"] in legacy["seconds"] and p["name"] not in not_met]
    # A promise also rests on the tests that its check names, though this task did not change them.
    named = [path for p in legacy["promises"] for path in _FILE_NAME.findall(p["check"])]
    is_test = Patterns(task.rules["test_files"] if task.rules else [])
    legacy["files"] += sorted(set(filter(is_test, map(posixpath.normpath, named))) - set(legacy["files"]))
    moving = [step for step in task.plan["steps"] if "moves" in step]
    if moving or "retires" in task.plan:
        legacy["plan"] = {
            "criteria": [],
            "steps": moving,
            "docs": [],
            "retires": task.plan.get("retires", []),
        }
    return legacy


def _made_by(task_id: str, plan: Plan) -> list[Promise]:
    return [
        {"name": f"{task_id}.{criterion['id']}", "text": criterion["text"], "check": criterion["check"]}
        for criterion in plan["criteria"]
        if criterion["check"] and not criterion.get("keeps") and not criterion.get("once")
    ]


def _under(plan: Plan, promise: Promise) -> Promise | None:
    """The promise as this plan leaves it: ended, given a new check, or following a file that is moved."""
    check = promise["check"]
    for step in plan["steps"]:
        for old, new in step.get("moves", {}).items():
            check = _with_path(check, old, new)
            if old.endswith(".py") and new.endswith(".py") and "/" in old:  # as unittest names it
                check = _with_path(
                    check, old[:-3].replace("/", "."), new[:-3].replace("/", "."), is_module=True
                )
    for entry in plan.get("retires", []):
        if is_among(promise, [entry["promise"]]):
            if "check" not in entry:
                return None
            check = entry["check"]
    return promise if check == promise["check"] else {**promise, "check": check, "was": promise["check"]}


def _with_path(command: str, old: str, new: str, *, is_module: bool = False) -> str:
    """A name that the shell would split is left alone: that promise needs `retires` with a check."""
    if not re.fullmatch(r"[\w./@+-]+", new):
        return command
    whole = rf"(?<![\w./-])(\./)?{re.escape(old)}(?![\w{'' if is_module else '.'}-])"
    return re.sub(whole, lambda match: (match[1] or "") + new, command)


def path_from_root(store: Store, file: str) -> str:
    path = file.strip()
    if os.path.isabs(path):
        real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        with suppress(ValueError):  # it is on another drive
            path = os.path.relpath(real, store.root)
    path = posixpath.normpath(path.replace("\\", "/"))
    if not file.strip() or os.path.isabs(path) or path.split("/")[0] == "..":
        message = f"`{file}` is not a path in the project."
        raise ArcError("invalid_search", message, "Give a file or a folder, from the project's root.")
    return "" if path == "." else folded(path)


def is_within(path: str, folder: str) -> bool:
    """`folder` is from `path_from_root`, and may be a file."""
    return not folder or f"{folded(path)}/".startswith(f"{folder}/")
