"""A workflow file. The built-in ones are read by this code too."""

from typing import Annotated, Literal, cast

from pydantic import Field

from arc.formats.located import AnyCase, Document, Names, Patterns, Texts, Written, refusal
from arc.model import requirements, scope
from arc.model.records import PLAN, Workflow
from arc.model.text import suggestion

_REQUIREMENTS = [*requirements.OF_PLAN, *requirements.OF_REVIEW, *requirements.OF_CODE]


class PhaseEntry(Written):
    name: Annotated[str, Field(pattern=r"^\w[\w-]{0,31}$"), AnyCase]
    sections: Texts = Field(default=[])
    """The headings that the phase's artifact must have, filled in."""
    template: str | None = Field(default=None, pattern=r"^\w[\w.-]*$")
    """A file in .arc/templates/, or a built-in one. Left out, the artifact is laid out from `sections`."""
    writes: Patterns = Field(default=[])
    """What may be written: `steps`, `tests`, `code`, `docs`, or patterns from the project's root."""
    requires: Names = Field(default=[], json_schema_extra={"items": {"enum": [*_REQUIREMENTS]}})
    """What `submit` insists on."""
    gate: bool = True
    """Whether a person must approve."""
    baseline: bool = False
    """Whether the phase begins with one run of the checks."""
    skill: Annotated[Literal["plan", "impl", "verify", "docs", "do"] | None, AnyCase] = None
    """The skill that carries the phase. By default the one of its name; else plan, or after the plan impl."""
    guidance: str = Field(default="", max_length=1000)
    """A few lines for the model, given in this phase only."""


class WorkflowFile(Written):
    """An Arc workflow: .arc/workflows/NAME.yaml."""

    name: str | None = None
    """Optional, and only a label: a workflow goes by the name of its file."""
    description: str = ""
    phases: list[PhaseEntry] = Field(max_length=20)


def read_workflow(text: str, path: str) -> Workflow:
    document = Document(text)
    parsed = document.read(WorkflowFile)
    if parsed:
        _check_order(document, parsed.phases)
    if parsed is None or document.problems:
        hint = "Mend the file. `arc workflow eject feature` writes a valid one to start from."
        raise refusal("invalid_workflow", path, document.problems, hint)
    return cast(Workflow, parsed.model_dump(exclude={"name"}))


def _check_order(document: Document, phases: list[PhaseEntry]) -> None:
    names = [phase.name for phase in phases]
    if PLAN not in names:
        document.report(("phases",), "One phase must be named `plan`: it says which files may change.")
        return
    for i, phase in enumerate(phases):
        after_plan = i > names.index(PLAN)
        phase.writes = [w.lower() if w.lower() in scope.KEYWORDS else w for w in phase.writes]
        _fill_defaults(phase, after_plan)
        if phase.name in names[:i] or phase.name == "record":
            document.report(("phases", i), f"The name `{phase.name}` is taken. Choose another.")
        if phase.name == PLAN and (not phase.gate or phase.writes):
            document.report(("phases", i), "The plan must end in a gate, and may write nothing else.")
        for word in phase.writes:
            if (keyword := f"{word.lower()}s") in scope.KEYWORDS:
                document.report(
                    ("phases", i, "writes"), f"Did you mean `{keyword}`? For a folder, write `{word}/`."
                )
        if after_plan and phase is phases[-1] and {"evidence", "failing_check"}.isdisjoint(phase.requires):
            phase.requires = [*phase.requires, "evidence"]  # no task ends on code that was not checked
        if not after_plan and set(phase.writes) & set(scope.KEYWORDS):
            document.report(
                ("phases", i, "writes"), "Only a phase after `plan` can write what the plan names."
            )
        for name in phase.requires:
            if problem := _misplaced(name, phase, after_plan, phases[:i]):
                document.report(("phases", i, "requires"), problem)


def _fill_defaults(phase: PhaseEntry, after_plan: bool) -> None:
    if phase.name == PLAN:
        phase.template = phase.template or "plan.md.j2"
    elif phase.sections or "verdicts" in phase.requires:
        phase.template = phase.template or "report.md.j2"
    if phase.skill is None:
        by_name = phase.name if phase.name in ("impl", "verify", "docs") else "impl"
        phase.skill = cast(Literal["impl"], by_name) if after_plan else "plan"


def _misplaced(name: str, phase: PhaseEntry, after_plan: bool, earlier: list[PhaseEntry]) -> str | None:
    if name not in _REQUIREMENTS:
        return f"Unknown requirement `{name}`. {suggestion(name, _REQUIREMENTS)}"
    if name in requirements.OF_PLAN:
        return None if phase.name == PLAN else f"Only the `plan` phase can require `{name}`."
    if name == "same_tests" and not any("failing_check" in other.requires for other in earlier):
        return "`same_tests` needs an earlier phase that requires `failing_check`."
    return None if after_plan else f"Only a phase after `plan` can require `{name}`."
