"""A report's verdicts: one for every criterion."""

from arc.formats.located import Problem, Written
from arc.formats.markdown import Artifact
from arc.model.plan import Plan, Review, Verdict
from arc.model.records import Rules
from arc.model.text import folded


class VerdictEntry(Written):
    id: str = ""
    met: bool | None = None
    why: str = ""


class ReportFile(Written):
    """The frontmatter of an Arc report."""

    verdicts: list[VerdictEntry] = []  # noqa: RUF012


def read_review(artifact: Artifact, plan: Plan, rules: Rules) -> tuple[Review, list[Problem]]:
    verdicts, problems = _read_verdicts(artifact, plan)
    return {"verdicts": verdicts, "open_findings": []}, problems


def _read_verdicts(artifact: Artifact, plan: Plan) -> tuple[list[Verdict], list[Problem]]:
    document = artifact.frontmatter
    if document is None:
        return [], [
            Problem(1, "The report must start with YAML frontmatter (`verdicts:`) between two `---` lines.")
        ]
    parsed = document.read(ReportFile)
    if parsed is None:
        return [], document.problems
    criteria = {folded(criterion["id"]): criterion["id"] for criterion in plan["criteria"]}
    left = dict(criteria)
    verdicts: list[Verdict] = []
    for i, entry in enumerate(parsed.verdicts):
        id = left.pop(folded(entry.id), None)
        if id is None:
            cause = (
                "has a verdict already" if folded(entry.id) in criteria else "is not a criterion of the plan"
            )
            document.report(("verdicts", i), f"`{entry.id}` {cause}.")
        elif entry.met is None or not entry.why:
            if document.lacks(("verdicts", i, "met")) or not entry.why:
                document.report(("verdicts", i), f"{id} needs `met` (true or false) and `why`.")
        else:
            verdicts.append({"id": id, "met": entry.met, "why": entry.why})
    for id in left.values():
        document.report(("verdicts",), f"{id} has no verdict.")
    return verdicts, document.problems
