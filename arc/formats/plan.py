"""A plan's frontmatter, and all that can be wrong with it."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import cast

from pydantic import Field

from arc.formats.located import Document, Patterns, Place, Problem, Texts, Written
from arc.formats.markdown import Artifact
from arc.model import limits
from arc.model.plan import Plan
from arc.model.records import Phase, Rules
from arc.model.scope import matcher, step_patterns
from arc.model.text import folded, some


class CriterionEntry(Written):
    id: str = ""
    text: str = ""
    """What must be true when the work is done."""
    check: str | None = None
    """A shell command, run from the project's root, that exits 0 when it is."""


class StepEntry(Written):
    id: str = ""
    text: str = ""
    files: Patterns = Field(default=[])
    """What the step may change, from the project's root. Only * and ** are special."""
    covers: Texts = Field(default=[])
    """The criteria that it serves."""
    needs: Texts = Field(default=[])
    """The steps that must be done first."""


class PlanFile(Written):
    """The frontmatter of an Arc plan."""

    criteria: list[CriterionEntry] = Field(default=[], max_length=limits.CRITERIA)
    steps: list[StepEntry] = Field(default=[], max_length=limits.STEPS)
    docs: Patterns = Field(default=["*.md", "docs/**"])
    """What the docs phase may change."""


def read_plan(artifact: Artifact, phase: Phase, rules: Rules) -> tuple[Plan | None, list[Problem]]:
    """The plan and its problems. The plan is None unless the engine could work from its frontmatter."""
    unanswered = _unanswered(artifact, rules["principles"])
    document = artifact.frontmatter
    if document is None:
        missing = Problem(1, "The plan must start with YAML frontmatter (`steps:`) between two `---` lines.")
        return None, [missing, *unanswered]
    parsed = document.read(PlanFile)
    if parsed is None:
        return None, [*document.problems, *unanswered]
    plan = cast(Plan, parsed.model_dump())
    _check_entries(document, "criteria", parsed.criteria)
    _check_entries(document, "steps", parsed.steps)
    _link(document, plan)
    usable = not document.problems and artifact.frontmatter_is_filled
    _check_purpose(document, plan, phase, rules)
    return plan if usable else None, [*document.problems, *unanswered]


def _check_entries(document: Document, kind: str, entries: Sequence[CriterionEntry | StepEntry]) -> None:
    seen = set()
    for i, entry in enumerate(entries):
        for key in ("id", "text", "files") if kind == "steps" else ("id", "text"):
            if not getattr(entry, key) and (document.lacks((kind, i, key)) or not document.problems):
                document.report((kind, i), f"`{key}` is missing.")
        if entry.id and not re.fullmatch(r"\w[\w.-]{0,31}", entry.id):
            document.report((kind, i, "id"), "An id is one short word, such as C1 or S1.")
        elif entry.id and folded(entry.id) in seen:
            document.report((kind, i, "id"), f"The id {entry.id} is used twice.")
        seen.add(folded(entry.id))


def _link(document: Document, plan: Plan) -> None:
    """Spell each reference as the id that it names."""

    def resolved(place: Place, references: list[str], ids: list[str]) -> list[str]:
        known = {folded(id): id for id in ids}
        words = [word for reference in references for word in reference.replace(",", " ").split()]
        for word in words:
            if folded(word) not in known:
                document.report(
                    place, f"`{place[-1]}` names {word}, which is unknown. Known: {some(ids) or 'none'}."
                )
        return [known[folded(word)] for word in words if folded(word) in known]

    steps = plan["steps"]
    if not steps and (document.lacks(("steps",)) or not document.problems):
        document.report((), "The plan has no `steps`.")
    for i, step in enumerate(steps):
        step["covers"] = resolved(("steps", i, "covers"), step["covers"], [c["id"] for c in plan["criteria"]])
        step["needs"] = resolved(("steps", i, "needs"), step["needs"], [s["id"] for s in steps])
    try:
        TopologicalSorter({step["id"]: step["needs"] for step in steps}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        first = next(i for i, step in enumerate(steps) if step["id"] in cycle)
        document.report(("steps", first, "needs"), f"`needs` form a cycle: {' → '.join(cycle)}.")


def _check_purpose(document: Document, plan: Plan, phase: Phase, rules: Rules) -> None:
    covered = {id for step in plan["steps"] for id in step["covers"]}
    for i, criterion in enumerate(plan["criteria"]):
        if criterion["id"] and criterion["id"] not in covered and plan["steps"]:
            document.report(
                ("criteria", i), f"No step covers {criterion['id']}. Add it to a step's `covers`."
            )
    if "criteria" in phase["requires"] and document.lacks(("criteria",)):
        document.report((), "The plan has no `criteria`.")
    if "test_first" in phase["requires"]:
        if not any(criterion["check"] for criterion in plan["criteria"]):
            document.report(
                ("criteria",), "A criterion needs a `check` that will fail until the fault is fixed."
            )
        if not any(map(matcher(rules["test_files"]), step_patterns(plan))):
            document.report(("steps",), f"No step names a test file ({some(rules['test_files'])}).")


def _unanswered(artifact: Artifact, principles: Sequence[str]) -> list[Problem]:
    section = artifact.section("Principles")
    text = folded(section.text) if section else ""
    line = section.line if section else artifact.text.rstrip().count("\n") + 1
    quoted = [folded(principle).rstrip(".") for principle in principles]
    any_principle = "|".join(map(re.escape, quoted))
    return [
        Problem(line, f"Under `## Principles`, quote this and say how the plan answers it: {principle}")
        for principle, quote in zip(principles, quoted, strict=True)
        if not re.search(r"\w", re.split(any_principle, text.partition(quote)[2])[0])
    ]
