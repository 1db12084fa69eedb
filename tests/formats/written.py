"""Plans and reviews, read with no repository."""

from scratch import SECTIONS

from arc.formats.markdown import Artifact
from arc.formats.plan import read_plan
from arc.rules.shapes import DEFAULTS, rules_of

RULES = rules_of(DEFAULTS)


def plan_of(files="[a.py]", criterion="text: It works", more="", requires=(), lint=None):
    """The criterion's own keys start on line 4. With one line of them, `files` is on line 9."""
    criterion = criterion.replace("\n", "\n    ")
    text = (
        f"---\ncriteria:\n  - id: C1\n    {criterion}\nsteps:\n"
        f"  - id: S1\n    text: Work\n    covers: [C1]\n    files: {files}\n{more}---\n{SECTIONS}"
    )
    return read_plan(Artifact(text), {"requires": requires, "template": "plan.md.j2"}, RULES, lint=lint)


def said(problems):
    return "\n".join(f"line {problem.line}: {problem.text}" for problem in problems)
