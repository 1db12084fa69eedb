"""A plan: its frontmatter, and all that can be wrong with it."""

import re
from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, cast

from pydantic import AfterValidator, Field, PlainValidator

from arc.formats import Document, OneOrMore, Place, Problem, Texts, Written
from arc.formats.markdown import Artifact, is_prompt
from arc.formats.paths import read_paths
from arc.rules import limits
from arc.rules.scope import Patterns, step_patterns
from arc.rules.shapes import CONFIG_PATH, Phase, Plan, Rules
from arc.rules.text import folded, some

_MOST_CHOICES = 5
# They have defaults in the models, so that one missing key does not hide a plan's other problems.
_NEEDED = {
    "criteria": ("id", "text"),
    "steps": ("id", "text", "files"),
    "choices": ("id", "ask", "options"),
    "outdates": ("file", "why"),
    "retires": ("promise", "why"),
}
_WORD = r"\w[\w.-]{0,31}"
_IDS = {
    "criteria": ("id", _WORD, "An id is one short word, such as C1."),
    "steps": ("id", _WORD, "An id is one short word, such as S1."),
    "choices": (
        "id",
        rf"(?![Rr]\d+$){_WORD}",
        "An id is one short word, such as Q1. R1 names a person's remark.",
    ),
    "retires": (
        "promise",
        r"[\w-]+\.\w[\w.-]*",
        "Name the `promise` as `arc promises` does, such as a1b2c3d4.C1.",
    ),
}


def _entry_paths(entry: object) -> list[str]:
    if not isinstance(entry, str):
        raise ValueError("Write each path alone, as in `- src/a.py`. Say what happens to it in `text`.")
    return [entry] if is_prompt(entry) else read_paths(entry)  # a prompt is reported as one


def _one_pattern(written: str) -> str:
    first, *others = _entry_paths(written)
    if others:
        raise ValueError(f"`{written}` stands for several paths. Give each its own entry.")
    return first


# Entry by entry, so that a problem has the entry's own line.
PathList = Annotated[
    list[Annotated[str, PlainValidator(_entry_paths, json_schema_input_type=str)]],
    OneOrMore,
    AfterValidator(lambda entries: [pattern for entry in entries for pattern in entry]),
]


class CriterionEntry(Written):
    id: str = ""
    text: str = ""
    """What must be true when the work is done."""
    check: str | None = None
    """A shell command, run from the project's root, that exits 0 when it is."""
    keeps: bool = False
    """Whether it is true already and must stay so. It then needs no break, and is no promise."""
    once: bool = False
    """Whether it need not stay true after this task. It is checked now, and is no promise."""


class StepEntry(Written):
    id: str = ""
    text: str = ""
    files: PathList = Field(default=[])
    """What the step may change, from the project's root. Only * and ** are special."""
    covers: Texts = Field(default=[])
    """The criteria that it serves."""
    needs: Texts = Field(default=[])
    """The steps that must be done first."""


class RetirementEntry(Written):
    promise: str = ""
    """An earlier task's criterion, such as a1b2c3d4.C1."""
    why: str = ""
    check: str | None = None
    """A new command for the promise, which then lives on."""


class ChoiceEntry(Written):
    id: str = ""
    ask: str = ""
    """What only the person can decide."""
    options: Texts = Field(default=[])
    """At least two. The first is the advice."""


class OutdatedEntry(Written):
    file: Annotated[str, AfterValidator(_one_pattern)] = ""
    """One path or pattern."""
    why: str = ""


class PlanFile(Written):
    """The frontmatter of an Arc plan."""

    criteria: list[CriterionEntry] = Field(default=[], max_length=limits.CRITERIA)
    steps: list[StepEntry] = Field(default=[], max_length=limits.STEPS)
    docs: PathList = Field(default=["*.md", "docs/**"])
    """What the docs phase may change."""
    retires: Annotated[list[RetirementEntry], OneOrMore] = Field(default=[])
    """The promises that this plan ends."""
    choices: Annotated[list[ChoiceEntry], OneOrMore] = Field(default=[], max_length=_MOST_CHOICES)
    """What the person is asked at the plan's gate."""
    outdates: Annotated[list[OutdatedEntry], OneOrMore] = Field(default=[])
    """The old tests that this plan makes wrong."""


def read_plan(
    artifact: Artifact, phase: Phase, rules: Rules, *, lint: Callable[[str], str | None] | None = None
) -> tuple[Plan | None, list[Problem]]:
    """The plan and its problems. The plan is None unless the engine could work from its frontmatter.

    `lint` says what is wrong with a command, if anything.
    """
    unanswered = _unanswered(artifact, rules["principles"])
    document = artifact.frontmatter
    if document is None:
        missing = Problem(1, "The plan must start with YAML frontmatter (`steps:`) between two `---` lines.")
        return None, [missing, *unanswered]
    parsed = document.read(PlanFile)
    if parsed is None:
        return None, [*document.problems, *unanswered]
    plan = _as_plan(parsed)
    _check_entries(document, parsed)
    _check_ids(document, parsed)
    _link(document, plan, needs_steps=phase["template"] != "retire.md.j2")
    if not document.problems:
        _add_moves(document, plan)
    usable = not document.problems and artifact.frontmatter_is_filled
    _check_purpose(document, plan, phase, rules)
    for kind in ("criteria", "retires"):
        for i, entry in enumerate(getattr(parsed, kind)):
            if lint and entry.check and (problem := lint(entry.check)):
                document.report((kind, i, "check"), problem)
    return plan if usable else None, [*document.problems, *unanswered]


def _as_plan(parsed: PlanFile) -> Plan:
    """An optional key is left out unless it is set, so that a plan reads as it did in earlier releases."""

    def pruned(entry: dict[str, Any], *optional: str) -> dict[str, Any]:
        return {key: value for key, value in entry.items() if value or key not in optional}

    plan = parsed.model_dump()
    plan["criteria"] = [pruned(criterion, "keeps", "once") for criterion in plan["criteria"]]
    plan["retires"] = [pruned(retirement, "check") for retirement in plan["retires"]]
    return cast(Plan, pruned(plan, "retires", "choices", "outdates"))


def _add_moves(document: Document, plan: Plan) -> None:
    """A promise's check follows a file that is written as `old -> new`."""
    for step, written in zip(plan["steps"], document.data.get("steps", []), strict=False):
        files = written.get("files", [])
        pairs = [
            read_paths(entry) for entry in ([files] if isinstance(files, str) else files) if "->" in entry
        ]
        pairs = [[path.removesuffix("/**") for path in pair] for pair in pairs if len(pair) == 2]
        if moves := {old: new for old, new in pairs if "*" not in old + new}:
            step["moves"] = moves


def _check_entries(document: Document, parsed: PlanFile) -> None:
    is_whole = not document.problems  # else an empty value may stand in for one that was refused
    for kind, keys in _NEEDED.items():
        for i, entry in enumerate(getattr(parsed, kind)):
            for key in keys:
                if not getattr(entry, key) and (is_whole or document.lacks((kind, i, key))):
                    document.report((kind, i), f"`{key}` is missing.")
    for i, criterion in enumerate(parsed.criteria):
        if criterion.keeps and criterion.once:
            document.report(
                ("criteria", i, "once"),
                "Keep one: `keeps` is for what was true before, and `once` for what need not stay true.",
            )
    for i, choice in enumerate(parsed.choices):
        if len(choice.options) == 1 or not all(choice.options):
            document.report(("choices", i, "options"), "Give at least two `options`, your advice first.")


def _check_ids(document: Document, parsed: PlanFile) -> None:
    for kind, (key, shape, fix) in _IDS.items():
        seen = set()
        for i, id in enumerate(getattr(entry, key) for entry in getattr(parsed, kind)):
            if id and not re.fullmatch(shape, id):
                document.report((kind, i, key), fix)
            elif id and folded(id) in seen:
                document.report((kind, i, key), f"The {key} {id} is used twice.")
            seen.add(folded(id))


def _link(document: Document, plan: Plan, *, needs_steps: bool) -> None:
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
    if needs_steps and not steps and (document.lacks(("steps",)) or not document.problems):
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
        if (
            criterion["id"]
            and criterion["id"] not in covered
            and plan["steps"]
            and not criterion.get("keeps")
        ):
            document.report(
                ("criteria", i), f"No step covers {criterion['id']}. Add it to a step's `covers`."
            )
    if "criteria" in phase["requires"] and document.lacks(("criteria",)):
        document.report((), "The plan has no `criteria`.")
    if "test_first" in phase["requires"]:
        if not any(c["check"] and not c.get("keeps") for c in plan["criteria"]):
            document.report(
                ("criteria",),
                "A criterion needs a `check` that will fail until the fault is fixed, and no `keeps`.",
            )
        if not any(map(Patterns(rules["test_files"]), step_patterns(plan))):
            document.report(
                ("steps",),
                f"No step names a test file ({some(rules['test_files'])}). Add the test's own path to `files`. "
                f"If tests are named otherwise here, a person can set `test_files` in {CONFIG_PATH}. "
                "If the test is in the same file as the code, drop this task and use the workflow `do` or `feature`.",
            )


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
