"""A person's verbs. Each face answers for its channel: that a person, and no model, is at the other end."""

from collections.abc import Sequence

from arc.changes import git
from arc.changes.git import Git
from arc.formats.config import read_config
from arc.gate import gate, signing
from arc.gate.gate import Gate
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.records import PLAN, Comment
from arc.model.settings import CONFIG_PATH
from arc.storage import tasks
from arc.storage.editing import editing, new_event, set_down
from arc.storage.files import as_text
from arc.storage.store import Store
from arc.verbs.choose import choose
from arc.verbs.view import TaskView, view


def at_gate(store: Store, name: str | None, *, waiving: bool = False) -> Gate:
    """What there is to decide on. With a waiver, a task need not have been submitted."""
    found = gate.inspect(store, choose(store, name, waiting=True))
    task, refusal = found.task, found.refusal()
    if found.phase["name"] == PLAN and found.reading.plan is None and refusal:
        raise refusal  # no waiver helps: the engine could not tell which files may change
    if not waiving and (found.standing.status != "waiting" or refusal):
        changed = task.submission and task.submission["phase"] == found.phase["name"]
        cause = (
            "changed after it was submitted"
            if changed
            else f"is not at a gate: it is in {found.standing.phase}"
        )
        hint = "Have it submitted (`arc submit`). To pass the gate as things are: `arc approve --waive WHY`."
        raise ArcError(
            "not_waiting", " ".join([f"Task {task.id} {cause}.", *(p.cause for p in found.unmet)]), hint
        )
    return found


def approve(
    store: Store,
    name: str | None,
    *,
    channel: str,
    digest: str,
    waiver: str | None = None,
    client: str | None = None,
) -> TaskView:
    """`digest` names what the person saw. If that is no longer what is there, nothing is approved."""
    waiver = None if waiver is None else _reason(waiver)
    seen = _as_seen(at_gate(store, name, waiving=bool(waiver)), digest)
    approval = gate.approval(seen, "approved", git.user(store.root), channel, waiver)
    signing.sign(
        store, seen.task, approval
    )  # outside the lock, as the key may ask for a touch or a passphrase
    with editing(store, seen.task.id) as task:
        if task.state["history"] != seen.task.state["history"]:
            _as_seen(at_gate(store, task.id, waiving=bool(waiver)), digest)
        task.state["kept"] |= seen.task.state["kept"]
        gate.enter(store, seen._replace(task=task), approval)
    return view(store, task, client)


def reject(
    store: Store,
    name: str | None,
    reason: str,
    *,
    channel: str,
    comments: Sequence[Comment] = (),
    digest: str | None = None,
    client: str | None = None,
) -> TaskView:
    _reason(" ".join([reason, *(comment["text"] for comment in comments)]))
    with editing(store, choose(store, name, waiting=True).id) as task:
        if digest is not None:
            _as_seen(at_gate(store, task.id), digest)
        standing = tasks.glance(store, task)
        if standing.status != "waiting":
            hint = "Tell the agent what to change, or go back with `arc reopen PHASE`."
            raise ArcError("not_waiting", f"Task {task.id} is not at a gate.", hint)
        phase = standing.gate["name"]
        rejected = new_event(f"{phase} rejected", phase)
        rejected.update({"by": git.user(store.root), "channel": channel, "reason": reason.strip()})
        task.record({**rejected, "comments": list(comments)} if comments else rejected)
    return view(store, task, client)


def drop(store: Store, name: str | None, *, channel: str, client: str | None = None) -> TaskView:
    with editing(store, choose(store, name).id) as task:
        task.record(
            {**new_event("dropped", task.phase["name"]), "by": git.user(store.root), "channel": channel}
        )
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


def _as_seen(found: Gate, digest: str) -> Gate:
    if found.digest != digest.strip().lower():
        message = f"What is at the gate is not what was shown: its digest is now {found.digest}. Nothing was decided."
        raise ArcError("digest_mismatch", message, "TaskCode at it again, then decide.")
    return found


def _reason(text: str) -> str:
    if not text.strip() or len(text) > limits.REASON_CHARACTERS:
        message = f"A reason has 1 to {limits.REASON_CHARACTERS} characters."
        raise ArcError("invalid_reason", message, "Say why, in a sentence or two.")
    return text.strip()
