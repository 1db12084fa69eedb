"""Names for content: of an artifact, of data, and of an approval."""

import hashlib
import json
from collections.abc import Mapping

# Fixed, so that a field which another tool adds does not void an approval.
_APPROVED_FIELDS = (
    *("event", "timestamp", "phase", "after", "by", "channel", "previous", "workflow", "digest"),
    *("artifact", "plan", "rules", "verdicts", "files", "out_of_scope", "results", "tests", "waiver"),
)
# These count only where they are present, so that approvals from earlier versions keep their ids and signatures.
_LATER_FIELDS = (
    *("concerns", "promises", "open_findings", "trials", "through", "grant", "widens", "same_code"),
    *("answers", "remarks", "then", "reviewer", "nits", "followed"),
)
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def of_artifact(content: bytes) -> str:
    return hashlib.sha256(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")).hexdigest()


def of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def of_data(value: object) -> str:
    return of_text(_canonical(value))


def of_approval(task_id: str, approval: Mapping[str, object]) -> str:
    """What the next approval points back to, and what a person's key signs."""
    fields = {field: approval.get(field) for field in _APPROVED_FIELDS}
    fields |= {field: approval[field] for field in _LATER_FIELDS if field in approval}
    return of_data({"task": task_id, **fields})


def of_event(event: Mapping[str, object]) -> str:
    """What the next event points back to, so that none can be changed or taken out unnoticed."""
    return of_data({field: value for field, value in event.items() if field != "kind"})[:32]
