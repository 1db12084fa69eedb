"""Team mode: signing an approval, and asking who signed one."""

from arc.audit import rules as audit
from arc.audit.rules import Failure
from arc.gate import signatures
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.records import Config, Event
from arc.model.settings import SIGNERS_PATH
from arc.model.task import Task
from arc.storage import config
from arc.storage.store import Store


def sign(store: Store, task: Task, approval: Event) -> None:
    """In team mode, add the person's signature. One that `arc check` would turn down is refused now."""
    settings = config.load(store)
    if settings["mode"] != "team":
        return
    at_terminal = approval["channel"] in ("terminal", "review")
    approval["signature"] = signatures.sign(store.root, approval["id"], may_use_terminal=at_terminal)
    if isinstance(failure := signer(store, settings, task, approval), Failure):
        hint = f"Nothing was approved. {failure.hint}"
        raise ArcError(failure.code, failure.message.replace(" is by ", " would be by "), hint)


def signer(files: Store, settings: Config, task: Task, approval: Event) -> str | Failure:
    allowed = files.read_text(SIGNERS_PATH, limits.ARTIFACT_BYTES) or ""
    return audit.signed_by(
        task, approval, settings, lambda a, also: signatures.signers(allowed, a["id"], a["signature"], also)
    )
