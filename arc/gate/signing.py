"""Team mode: signing an approval, and asking who signed one."""

from arc.gate import signatures
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.events import Approval
from arc.model.records import Config
from arc.model.settings import SIGNERS_PATH
from arc.model.task import Task
from arc.model.text import folded, some
from arc.storage import config
from arc.storage.store import Store


def sign(store: Store, task: Task, approval: Approval) -> None:
    """In team mode, add the person's signature. One that `arc check` would turn down is refused now."""
    settings = config.load(store)
    if settings["mode"] != "team":
        return
    at_terminal = approval["channel"] in ("terminal", "review")
    approval["signature"] = signatures.sign(store.root, approval["id"], may_use_terminal=at_terminal)
    try:
        signer(store, settings, task, approval)
    except ArcError as error:
        message = error.message.replace(" is by ", " would be by ")
        raise ArcError(error.code, message, f"Nothing was approved. {error.hint}") from None


def signer(files: Store, settings: Config, task: Task, approval: Approval) -> str:
    """The person who gave this approval. It is refused unless they could."""
    what = f"The {approval['phase']} approval of task {task.id}"
    if "signature" not in approval:
        hint = "Take the task's files in .arc/ off the branch, and put its changes through a new task."
        raise ArcError("unsigned", f"{what} is not signed.", hint)
    author = task.beginning["by"].rpartition("<")[2].rstrip(">") if task.beginning else ""
    approvers = {folded(phase): names for phase, names in settings["approvers"].items()}
    limited = {phase: approvers[phase] for phase in _phases_decided(task, approval) if phase in approvers}
    allowed_signers = files.read_text(SIGNERS_PATH, limits.ARTIFACT_BYTES) or ""
    candidates = [author, *(name for names in limited.values() for name in names)]
    names = signatures.signers(allowed_signers, approval["id"], approval["signature"], candidates)
    if not names:
        message = f"{what} has no valid signature by a key in {SIGNERS_PATH}."
        raise ArcError("bad_signature", message, "The key must be listed there on the base branch first.")
    for phase, allowed in limited.items():
        if set(map(folded, allowed)).isdisjoint(map(folded, names)):
            message = f"{what} is by {names[0]}, who may not approve {phase}."
            raise ArcError(
                "wrong_approver", message, f"It must come from one of: {some(allowed) or 'nobody'}."
            )
    if not settings["author_may_approve"] and folded(author) in map(folded, names):
        message = f"{what} is by {names[0]}, who started the task."
        raise ArcError("own_approval", message, "It must come from another person.")
    return names[0]


def _phases_decided(task: Task, approval: Approval) -> list[str]:
    """Only someone who may approve a gate may let it pass unseen."""
    last = approval.get("through", approval["phase"])
    start = task.position(approval["phase"])
    return list(task.phases)[start : max(start, task.position(last) if last in task.phases else 0) + 1]
