"""A person's verbs. Each face answers for its channel: that a person, and no model, is at the other end."""

from collections.abc import Sequence
from contextlib import suppress

from arc.changes import git
from arc.changes.code import TaskCode
from arc.changes.git import Git
from arc.formats.config import read_config
from arc.gate import passing, signing
from arc.gate.gate import Gate
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.events import Channel, Comment, Dropped, Rejected
from arc.model.records import PLAN
from arc.model.settings import CONFIG_PATH
from arc.model.text import checked_reason, folded, suggestion
from arc.storage import config, tasks
from arc.storage.editing import editing, set_down, stamp
from arc.storage.files import as_text
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.view import TaskView, view


def at_gate(store: Store, name: str | None, *, waiving: bool = False) -> Gate:
    """What there is to decide on. With a waiver, a task need not have been submitted."""
    gate = Gate.inspect(store, choose(store, name, waiting=True))
    task = gate.task
    if gate.name == PLAN and gate.reading.plan is None and gate.reading.error:
        raise gate.reading.error  # no waiver helps: the engine could not tell which files may change
    if not waiving and (gate.standing.status != "waiting" or gate.reading.error):
        changed = task.submission and task.submission["phase"] == gate.name
        cause = (
            "changed after it was submitted"
            if changed
            else f"is not at a gate: it is in {gate.standing.phase}"
        )
        message = " ".join([f"Task {task.id} {cause}.", *(problem.cause for problem in gate.unmet)])
        hint = "Have it submitted (`arc submit`). To pass the gate as things are: `arc approve --waive WHY`."
        raise ArcError("not_waiting", message, hint)
    return gate


def check_waiver(gate: Gate, waiver: str | None) -> None:
    if waiver is None and gate.unmet:
        why = gate.task.submission.get("blocked", "") if gate.task.submission else ""
        message = " ".join([*(problem.cause for problem in gate.unmet), f"The agent says: {why}"])
        hint = f"To pass the gate all the same: `arc approve {gate.task.id} --waive WHY`. Or send it back."
        raise ArcError("needs_waiver", message, hint)


def check_through(gate: Gate, through: str | None) -> None:
    if through is None or folded(through) in (gate.name, *gate.grantable):
        return
    settings = config.load(gate.store)
    if settings["mode"] == "team" and not settings["approve_through"]:
        hint = "Approve without --through. To allow it, put `approve_through: true` in the base's config."
        raise ArcError("approve_through_off", "In team mode, every gate waits for a person.", hint)
    hint = suggestion(through, gate.grantable) if gate.grantable else "Approve without --through."
    raise ArcError("unknown_phase", f"`{through}` is not a later gate that can be approved from here.", hint)


def approve(
    store: Store,
    name: str | None,
    *,
    channel: Channel,
    digest: str,
    waiver: str | None = None,
    through: str | None = None,
    client: str | None = None,
) -> TaskView:
    """`digest` names what the person saw. If that is no longer what is there, nothing is approved."""
    waiver = None if waiver is None else checked_reason(waiver)
    seen = _as_seen(store, name, digest, waiving=bool(waiver))
    check_waiver(seen, waiver)
    check_through(seen, through)
    approval = passing.approved(seen, channel, waiver, through and folded(through))
    signing.sign(store, seen.task, approval)  # outside the lock: the key may ask for a touch or a passphrase
    with editing(store, seen.task.id) as task:
        if task.latest != seen.task.latest:
            _as_seen(store, task.id, digest, waiving=bool(waiver))
        task.state["kept"] |= seen.task.state["kept"]
        seen.code.keep_snapshot()
        passing.enter(store, task, approval)
    return view(store, task, client)


def reject(
    store: Store,
    name: str | None,
    reason: str,
    *,
    channel: Channel,
    comments: Sequence[Comment] = (),
    digest: str | None = None,
    client: str | None = None,
) -> TaskView:
    checked_reason(" ".join([reason, *(comment["text"] for comment in comments)]))
    with editing(store, choose(store, name, waiting=True).id) as task:
        if digest is not None:
            _as_seen(store, task.id, digest)
        standing = tasks.glance(store, task)
        if standing.status != "waiting":
            hint = "Tell the agent what to change, or go back with `arc reopen PHASE`."
            raise ArcError("not_waiting", f"Task {task.id} is not at a gate.", hint)
        rejected: Rejected = {
            "kind": "rejected",
            **stamp(task, "rejected", standing.gate["name"]),
            "by": git.user(store.root),
            "channel": channel,
            "reason": reason.strip(),
        }
        if comments:
            rejected["comments"] = list(comments)
        task.record(rejected)
    return view(store, task, client)


def drop(
    store: Store, name: str | None, *, channel: Channel, reason: str | None = None, client: str | None = None
) -> TaskView:
    with editing(store, choose(store, name).id) as task:
        dropped: Dropped = {
            "kind": "dropped",
            **stamp(task, "dropped"),
            "by": git.user(store.root),
            "channel": channel,
        }
        if reason is not None:
            dropped["reason"] = checked_reason(reason)
        with suppress(ArcError):  # nothing may keep a person from dropping a task
            dropped["carried"] = task.store_files(TaskCode(store, task).changes.files)
        task.record(dropped)
    return view(store, task, client)


def pause(store: Store) -> list[str]:
    """Set down every task of this checkout, even one that cannot be read. Returns their ids."""
    return set_down(store)


def scripts_may_decide(store: Store) -> bool:
    """Only the committed config counts, and only while the work tree's agrees with it."""
    repository = Git.find(store.root)
    committed = repository.file_at("HEAD", CONFIG_PATH, limits.ARTIFACT_BYTES) if repository else None
    texts = [
        as_text(committed or b"", CONFIG_PATH),
        store.read_text(CONFIG_PATH, limits.ARTIFACT_BYTES) or "",
    ]
    return all(read_config(text)["script_approvals"] for text in texts)


def _as_seen(store: Store, name: str | None, digest: str, *, waiving: bool = False) -> Gate:
    gate = at_gate(store, name, waiving=waiving)
    if gate.digest != digest.strip().lower():
        message = f"What is at the gate is not what was shown: its digest is now {gate.digest}. Nothing was decided."
        raise ArcError("digest_mismatch", message, "Look at it again, then decide.")
    return gate
