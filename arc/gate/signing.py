"""Team mode: signing an approval, and asking who signed one."""

from collections.abc import Sequence
from contextlib import suppress

from arc.gate import signatures
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.events import Approval
from arc.model.records import Config
from arc.model.settings import SIGNERS_PATH
from arc.model.task import Task
from arc.model.text import folded, some
from arc.storage import config, tasks
from arc.storage.store import Store, is_task_id


def sign(store: Store, task: Task, approval: Approval) -> None:
    """In team mode, add the person's signature. One that `arc check` would turn down is refused now."""
    settings = config.load(store)
    if settings["mode"] != "team":
        return
    at_terminal = approval["channel"] in ("terminal", "review")
    approval["signature"] = signatures.sign(store.root, approval["id"], may_use_terminal=at_terminal)
    try:
        signer(store, settings, task, approval, amended_by(store, task))
    except ArcError as error:
        message = error.message.replace(" is by ", " would be by ")
        raise ArcError(error.code, message, f"Nothing was approved. {error.hint}") from None


def signer(files: Store, settings: Config, task: Task, approval: Approval, amended: Sequence[Task]) -> str:
    """The person who gave this approval. It is refused unless they could."""
    what = f"The {approval['phase']} approval of task {task.id}"
    if "signature" not in approval:
        raise ArcError("unsigned", f"{what} is not signed.", "Have it approved in team mode.")
    author = task.beginning["by"].rpartition("<")[2].rstrip(">") if task.beginning else ""
    # A follow-up's gate stands for every gate of the tasks that it amends.
    phases = [*_phases_decided(task, approval), *(phase for earlier in amended for phase in earlier.phases)]
    limited = _approvers_of(settings, phases)
    allowed_signers = files.read_text(SIGNERS_PATH, limits.ARTIFACT_BYTES) or ""
    candidates = [author, *(name for names in limited.values() for name in names)]
    names = signatures.signers(allowed_signers, approval["id"], approval["signature"], candidates)
    if not names and (
        listed := signatures.signer_for_other_uses(allowed_signers, approval["id"], approval["signature"])
    ):
        message = f"{what} is by {listed}, whose line in {SIGNERS_PATH} leaves out the namespace `arc`."
        raise ArcError("bad_signature", message, 'On the base branch, add it there: namespaces="git,arc".')
    if not names:
        message = f"{what} has no valid signature by a key in {SIGNERS_PATH}."
        raise ArcError("bad_signature", message, "The key must be listed there on the base branch first.")
    for phase, allowed in limited.items():
        if set(map(folded, allowed)).isdisjoint(map(folded, names)):
            deed = "approve" if phase == approval["phase"] or amended else "grant"
            message = f"{what} is by {names[0]}, who may not {deed} {phase}."
            hint = f"It must come from one of: {some(allowed) or 'nobody'}."
            if deed == "grant":
                hint += " Or it must end its --through before that gate."
            raise ArcError("wrong_approver", message, hint)
    if not settings["author_may_approve"] and folded(author) in map(folded, names):
        message = f"{what} is by {names[0]}, who started the task."
        raise ArcError("own_approval", message, "It must come from another person.")
    return names[0]


def amended_by(store: Store, task: Task) -> list[Task]:
    """The task that this one follows up, the one which that follows up, and so on, as far as they can be read."""
    found: dict[str, Task] = {}
    with suppress(ArcError):
        while task.amends and task.amends not in found and is_task_id(task.amends):
            earlier = tasks.read(store, task.amends)
            if earlier is None:
                break
            found[task.amends] = earlier
            task = earlier
    return list(found.values())


def has_one_approver(settings: Config, amended: Sequence[Task]) -> bool:
    """May any one person approve every gate of these tasks, as a follow-up's gate asks?"""
    limited = _approvers_of(settings, [phase for task in amended for phase in task.phases])
    if settings["mode"] != "team" or not limited:
        return True
    return bool(set.intersection(*(set(map(folded, names)) for names in limited.values())))


def _approvers_of(settings: Config, phases: Sequence[str]) -> dict[str, list[str]]:
    approvers = {folded(phase): names for phase, names in settings["approvers"].items()}
    return {phase: approvers[phase] for phase in phases if phase in approvers}


def _phases_decided(task: Task, approval: Approval) -> list[str]:
    """Only someone who may approve a gate may let it pass unseen."""
    last = approval.get("through", approval["phase"])
    start = task.position(approval["phase"])
    return list(task.phases)[start : max(start, task.position(last) if last in task.phases else 0) + 1]
