"""Team mode: signing an approval, and asking who signed one."""

from arc.adapters import config, signatures
from arc.adapters.store import Store
from arc.core import audit, limits
from arc.core.audit import Failure
from arc.core.config import SIGNERS_PATH
from arc.core.errors import ArcError
from arc.core.records import Config, Event
from arc.core.task import Task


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
