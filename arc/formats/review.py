"""A review's frontmatter: a verdict for every criterion, their breaks, and the open findings."""

from collections.abc import Sequence
from typing import Annotated, Literal, cast

from pydantic import BeforeValidator, ConfigDict, Field

from arc.formats import AnyCase, Document, OneOrMore, Problem, Written
from arc.formats.markdown import Artifact, is_prompt
from arc.formats.paths import clean_pattern
from arc.rules.scope import Patterns
from arc.rules.shapes import Break, Plan, Review, Rules, Verdict
from arc.rules.text import folded, some


def _as_findings(value: object) -> object:
    """A lone text such as "No issues" may or may not be a finding, so only a list is taken, or the word `none`."""
    if value in ("none", "None", ["none"], ["None"]):
        return []
    if not isinstance(value, list):
        raise ValueError(
            'Write a list of texts, one to a finding: ["It leaks"]. If there are none, write [].'
        )
    return value


Findings = Annotated[list[str], BeforeValidator(_as_findings)]


class BreakEntry(Written):
    """One small replacement, in a file that is not a test, that makes the criterion false."""

    model_config = ConfigDict(str_strip_whitespace=False)

    file: str = ""
    old: str = ""
    """The text to replace, exactly as the file has it."""
    new: str | None = None
    """What replaces it. It may be empty."""


class VerdictEntry(Written):
    id: str = ""
    met: bool | None = None
    why: str = ""
    break_: BreakEntry | None = Field(default=None, alias="break")


class FollowedEntry(Written):
    id: str = ""
    """Of an answer or a remark, such as Q1 or R1."""
    how: str = ""


class ReportFile(Written):
    """The frontmatter of an Arc report."""

    verdicts: list[VerdictEntry] = Field(default=[])
    open_findings: Findings = Field(default=[])
    """What the review found and did not mend."""
    nits: Findings = Field(default=[])
    """Small things that it found and did not mend, which need not call the person back."""
    followed: Annotated[list[FollowedEntry], OneOrMore] = Field(default=[])
    """How the work follows each of the person's answers and remarks."""
    reviewer: Annotated[Literal["fresh", "author"] | None, AnyCase] = None
    """Who wrote this: an agent that did not see the work being done, or its author."""


def read_review(
    artifact: Artifact, plan: Plan, rules: Rules, *, owed: Sequence[str] = ()
) -> tuple[Review, dict[str, Break], list[Problem]]:
    """All that is valid, the valid breaks by criterion, and the problems of the rest.

    A break counts before its `met` and `why` are written, and a verdict whose break is wrong comes without it.
    `owed` has the ids of the person's answers and remarks.
    """
    nothing: Review = {"verdicts": [], "open_findings": []}
    document = artifact.frontmatter
    if document is None:
        missing = "The report must start with YAML frontmatter (`verdicts:`) between two `---` lines."
        return nothing, {}, [Problem(1, missing)]
    parsed = document.read(ReportFile)
    if parsed is None:
        return nothing, {}, document.problems
    verdicts, breaks = _read_verdicts(document, parsed.verdicts, plan, rules)
    findings = list(filter(_is_written, parsed.open_findings))
    optional = {
        "nits": list(filter(_is_written, parsed.nits)),
        "followed": _read_followed(document, parsed.followed, owed),
        "reviewer": parsed.reviewer,
    }
    review: dict[str, object] = {"verdicts": verdicts, "open_findings": findings}
    review |= {key: value for key, value in optional.items() if value}
    return cast(Review, review), breaks, document.problems


def _read_verdicts(
    document: Document, entries: Sequence[VerdictEntry], plan: Plan, rules: Rules
) -> tuple[list[Verdict], dict[str, Break]]:
    verdicts: list[Verdict] = []
    breaks: dict[str, Break] = {}
    criteria = {folded(criterion["id"]): criterion for criterion in plan["criteria"]}
    left = dict(criteria)
    for i, entry in enumerate(entries):
        criterion = left.pop(folded(entry.id), None)
        if criterion is None:
            cause = (
                "has a verdict already" if folded(entry.id) in criteria else "is not a criterion of the plan"
            )
            document.report(("verdicts", i), f"`{entry.id}` {cause}.")
            continue
        id = criterion["id"]
        # With no check, nothing could catch a break.
        if entry.break_ and criterion["check"]:
            try:
                if found := _read_break(entry.break_, id, plan, rules):
                    breaks[id] = found
            except ValueError as error:
                document.report(("verdicts", i, "break"), str(error))
        if entry.met is not None and entry.why:
            verdicts.append({"id": id, "met": entry.met, "why": entry.why})
            if id in breaks:
                verdicts[-1]["break"] = breaks[id]
        elif document.lacks(("verdicts", i, "met")) or not entry.why:
            document.report(("verdicts", i), f"{id} needs `met` (true or false) and `why`.")
    for criterion in left.values():
        document.report(("verdicts",), f"{criterion['id']} has no verdict.")
    return verdicts, breaks


def _read_break(entry: BreakEntry, criterion: str, plan: Plan, rules: Rules) -> Break | None:
    """Raises ValueError, with the fix, for one that cannot count."""
    if not any(parts := (entry.file, entry.old, entry.new or "")) or any(map(is_prompt, parts)):
        return None  # still the template's
    if not entry.file or not entry.old or entry.new is None:
        raise ValueError('A break needs `file`, `old` and `new`. To delete the text, write new: "".')
    if entry.old == entry.new:
        raise ValueError("`old` and `new` are the same. Make `new` a slip that the check should catch.")
    file = clean_pattern(entry.file)
    if "*" in file:
        raise ValueError(f"A break changes one file, and `{entry.file}` is not one. Give its path.")
    if Patterns(rules["test_files"])(file):
        raise ValueError(f"`{file}` is a test. Break the code that it tests, or drop `break`.")
    named = [pattern for step in plan["steps"] if criterion in step["covers"] for pattern in step["files"]]
    if not Patterns(named)(file):
        raise ValueError(
            f"No step that covers {criterion} names `{file}`. Break the code in {some(named)}, or drop `break`."
        )
    return {"file": file, "old": entry.old, "new": entry.new}


def _read_followed(
    document: Document, entries: Sequence[FollowedEntry], owed: Sequence[str]
) -> list[dict[str, str]]:
    spelled = {folded(id): id for id in owed}
    hows = {spelled.get(folded(e.id), e.id): e.how for e in entries if e.id and _is_written(e.how)}
    for id in owed:
        if id not in hows:
            fix = f'Under `followed`, say how the work follows the person\'s {id}: - {{id: {id}, how: "…"}}'
            document.report(("followed",), fix)
    return [{"id": id, "how": how} for id, how in hows.items()]


def _is_written(text: str) -> bool:
    return bool(text) and not is_prompt(text)
