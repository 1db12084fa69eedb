"""The project's config file."""

from collections.abc import Callable
from typing import Annotated, Literal, cast

from pydantic import Field

from arc.formats.located import AnyCase, Document, Patterns, Texts, Written, refusal
from arc.model.records import Config
from arc.model.settings import CONFIG_PATH, DEFAULTS
from arc.model.text import suggestion


class ConfigFile(Written):
    """A project's settings for Arc: .arc/config.yaml."""

    mode: Annotated[Literal["solo", "team"], AnyCase] = DEFAULTS["mode"]
    """With `team`, each approval is signed with the person's SSH key."""
    language: Annotated[Literal["en", "ko"], AnyCase] = DEFAULTS["language"]
    """The language of templates and headings. Plans in either are valid."""
    principles: Texts = DEFAULTS["principles"]
    """What every plan must answer to, under `## Principles`."""
    checks: Texts = DEFAULTS["checks"]
    """Commands that every task must pass, beside its own."""
    check_timeout: float = Field(default=DEFAULTS["check_timeout"], gt=0, le=86_400)
    """Seconds that one check may take."""
    formatters: Texts = DEFAULTS["formatters"]
    """Commands that run before the checks, and may rewrite files in scope."""
    promise_seconds: float = Field(default=DEFAULTS["promise_seconds"], ge=0)
    """Seconds that the promises which a task inherits may take together."""
    lenses: Texts = DEFAULTS["lenses"]
    """The sides from which verify looks."""
    always_in_scope: Patterns = DEFAULTS["always_in_scope"]
    """Paths that any task may change once its plan is approved."""
    test_files: Patterns = DEFAULTS["test_files"]
    """Which files are tests."""
    require_task: bool = DEFAULTS["require_task"]
    """Whether the hook denies edits when no task is taken up."""
    script_approvals: bool = DEFAULTS["script_approvals"]
    """Whether a script may approve. It counts only as committed."""
    exempt: Patterns = DEFAULTS["exempt"]
    """Paths that `arc check` lets change with no task."""
    approvers: dict[str, Texts] = DEFAULTS["approvers"]
    """In team mode: for a phase, the signers who may approve it. Any signer may approve a phase not listed."""
    author_may_approve: bool = DEFAULTS["author_may_approve"]
    """In team mode: whether the person who started a task may approve it."""
    approve_through: bool = DEFAULTS["approve_through"]
    """In team mode: whether a person may approve later gates ahead, with --through."""


def read_config(text: str, phases: Callable[[], list[str]] | None = None) -> Config:
    """`phases` gives the names that `approvers` may use."""
    document = Document(text)
    parsed = document.read(ConfigFile)
    known = phases() if phases and parsed and parsed.approvers else []
    for name in parsed.approvers if parsed and known else ():
        if name not in known:
            document.report(
                ("approvers", name), f"No workflow has a phase `{name}`. {suggestion(name, known)}"
            )
    if parsed is None or document.problems:
        raise refusal("invalid_config", CONFIG_PATH, document.problems, "A person must mend the file.")
    return cast(Config, parsed.model_dump())
