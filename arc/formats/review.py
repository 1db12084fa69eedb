"""A review's frontmatter: a verdict for every criterion, their breaks, and the open findings."""

import re
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field

from arc.formats.document import Document, Place, Problem, Written
from arc.formats.markdown import Artifact, is_prompt
from arc.formats.paths import clean_pattern, read_paths
from arc.rules.scope import Patterns
from arc.rules.shapes import Break, Plan, Review, Rules, Verdict
from arc.rules.text import folded

_NOTHING = re.compile(
    r"\W*(?:(?:none|nothing|nil|null|no|n/?a|false|0|없음|없습니다|없다|해당 없음)"
    r"(?: (?:open|findings?|issues?|found|left|remain(?:s|ing)?|to report|needed))*"
    r"(?:\W+(?:all|every\w*)(?: (?:findings?|issues?|were|was|are|is))* (?:mended|fixed|resolved|addressed))?\W*)?"
)


def _says_nothing(value: object) -> bool:
    return isinstance(value, str) and bool(_NOTHING.fullmatch(folded(value)))


def _findings(value: object) -> list[str]:
    """A finding is one text, whether it was written as that or as a mapping of its parts."""
    if isinstance(value, list):
        texts = [_in_words(item) for item in value]
    elif isinstance(value, dict):
        texts = [f"{key}: {text}" for key, item in value.items() for text in _findings(item)]
        if not {"text", "finding", "issue", "description", "summary", "what"}.isdisjoint(map(folded, value)):
            texts = ["; ".join(texts)]  # the parts of one finding
    else:
        texts = re.split(r"(?m)^[-*] ", _in_words(value))
    return [text for text in texts if not _says_nothing(text) and not is_prompt(text)]


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        parts = {key: _in_words(item) for key, item in value.items()}
        return "; ".join(f"{key}: {text}" for key, text in parts.items() if not _says_nothing(text))
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return str(value or "")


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
    break_: Annotated[
        BreakEntry | None, BeforeValidator(lambda value: None if _says_nothing(value) else value)
    ] = Field(default=None, alias="break")


class ReportFile(Written):
    """The frontmatter of an Arc report."""

    verdicts: list[VerdictEntry] = Field(default=[])
    open_findings: Annotated[list[str], BeforeValidator(_findings)] = Field(default=[])
    """What the review found and did not mend."""


def read_review(artifact: Artifact, plan: Plan, rules: Rules) -> tuple[Review, list[Problem]]:
    """All that is valid, and the problems of the rest. A verdict whose break is wrong comes without it."""
    review, _, problems = _read(artifact, plan, rules)
    return review, problems


def read_breaks(artifact: Artifact, plan: Plan, rules: Rules) -> dict[str, Break]:
    """The valid breaks by criterion, also where `met` and `why` are not written yet."""
    return _read(artifact, plan, rules)[1]


def _read(artifact: Artifact, plan: Plan, rules: Rules) -> tuple[Review, dict[str, Break], list[Problem]]:
    review: Review = {"verdicts": [], "open_findings": []}
    breaks: dict[str, Break] = {}
    document = artifact.frontmatter
    if document is None:
        missing = "The report must start with YAML frontmatter (`verdicts:`) between two `---` lines."
        return review, breaks, [Problem(1, missing)]
    parsed = document.read(ReportFile)
    if parsed is None:
        return review, breaks, document.problems
    review["open_findings"] = parsed.open_findings
    criteria = {folded(criterion["id"]): criterion for criterion in plan["criteria"]}
    left = dict(criteria)
    for i, entry in enumerate(parsed.verdicts):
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
            found = _read_break(document, ("verdicts", i, "break"), entry.break_, rules)
            if found:
                breaks[id] = found
        if entry.met is not None and entry.why:
            verdict: Verdict = {"id": id, "met": entry.met, "why": entry.why}
            if id in breaks:
                verdict["break"] = breaks[id]
            review["verdicts"].append(verdict)
        elif document.lacks(("verdicts", i, "met")) or not entry.why:
            document.report(("verdicts", i), f"{id} needs `met` (true or false) and `why`.")
    for criterion in left.values():
        document.report(("verdicts",), f"{criterion['id']} has no verdict.")
    return review, breaks, document.problems


def _read_break(document: Document, place: Place, entry: BreakEntry, rules: Rules) -> Break | None:
    parts = (entry.file, entry.old, entry.new or "")
    if not any(parts) or any(map(is_prompt, parts)):
        return None  # still the template's
    if not entry.file or not entry.old or entry.new is None:
        document.report(place, 'A break needs `file`, `old` and `new`. To delete the text, write new: "".')
        return None
    if entry.old == entry.new:
        document.report(place, "`old` and `new` are the same. Make `new` a slip that the check should catch.")
        return None
    try:
        file = _one_file(entry.file)
    except ValueError as error:
        document.report((*place, "file"), str(error))
        return None
    if Patterns(rules["test_files"])(file):
        document.report(
            (*place, "file"), f"`{file}` is a test. Break the code that it tests, or drop `break`."
        )
        return None
    return {"file": file, "old": entry.old, "new": entry.new}


def _one_file(written: str) -> str:
    files = read_paths(written)
    if clean_pattern(written) in files:
        files = [clean_pattern(written)]
    if len(files) > 1 or "*" in files[0]:
        raise ValueError(f"A break changes one file, and `{written}` is not one. Give its path.")
    return files[0]
