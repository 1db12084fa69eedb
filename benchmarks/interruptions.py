"""What Arc costs a person: python benchmarks/interruptions.py

A scripted agent follows `next` through five jobs in a real repository. The person approves whatever waits, once
gate by gate and once with a grant at the plan. Exits 1 if a job takes more interruptions than its target.
"""

import sys
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from common import scratch_folder
from scratch import GREET, PROVEN, Repo, plan_text

from arc import ArcError

HELLO = {"src/greet.py": GREET.replace('"hi"', '"hello"')}
COUNTED = "echo >> ../runs; "
CHECK = COUNTED + "grep -q hello src/greet.py"
TEST = {"tests/greet.sh": "grep -q hello src/greet.py\n"}


class Job(NamedTuple):
    workflow: str
    plan: str
    edits: dict[str, str]
    most: int
    """Interruptions, with a grant."""
    review: str = PROVEN
    config: str = ""


JOBS = {
    "a clean feature": Job("feature", plan_text(check=CHECK), HELLO, 1),
    "a feature that needs two more files": Job(
        "feature",
        plan_text(check=CHECK),
        {**HELLO, "src/other.py": "OTHER = 2\n", "src/more.py": "MORE = 1\n"},
        2,
    ),
    "a refactor": Job(
        "feature",
        plan_text(check=COUNTED + "grep -q hi src/greet.py").replace("steps:", "    keeps: true\nsteps:"),
        {"src/greet.py": GREET.replace("# line", "# step")},
        1,
        review="---\nverdicts: [{id: C1, met: true, why: Unchanged.}]\n---\n## Findings\nNone.\n",
    ),
    "a bug": Job("fix", plan_text([*HELLO, *TEST], COUNTED + "sh tests/greet.sh"), HELLO, 1),
    "a feature on a red main": Job(
        "feature", plan_text(check=CHECK), HELLO, 2, config=f"checks: ['{COUNTED}false']\n"
    ),
}


def carry_out(job, folder, *, grant):
    repo, tally = Repo.create(folder / "project"), Counter()
    if job.config:
        repo.configure(job.config)
    view, edits = repo.project.new("Job", workflow=job.workflow), dict(job.edits)
    task, plan, last = view["id"], view["artifacts"]["plan"], "impl" if job.workflow == "fix" else "docs"
    repo.write(plan, job.plan)
    while view["status"] != "done":
        verb, text = view["next"]["verb"], view["next"]["text"]
        if verb == "approve":
            tally["interruptions"] += 1
            tally["lines"] += len(repo.summary(task).splitlines())
            repo.approve(
                task,
                "Main is red" if "--waive" in text else None,
                last if grant and tally["interruptions"] == 1 else None,
            )
        elif verb == "step" and edits:
            name = next(iter(edits))
            if repo.denial(name):
                repo.replace(plan, '"src/greet.py"', f'"src/greet.py", "{name}"')
                repo.project.submit(task)
            else:
                repo.write(name, edits.pop(name))
        elif verb == "step":
            repo.project.step("S1", task=task)
        elif "Failing: `" in text:
            repo.project.submit(task, blocked="It failed before the work")
        elif verb == "verify":
            for name, content in TEST.items() if view["phase"] == "test" else ():
                repo.write(name, content)
            with suppress(ArcError):
                repo.project.verify(task, needed=True)
        else:
            if view["phase"] == "verify":
                repo.review(task, job.review)
            repo.project.submit(task)
        view = repo.view(task)
    tally["runs"] = (folder / "runs").read_text().count("\n")
    return tally


def main():
    missed = False
    print(f"{'gate by gate → with a grant':38}{'interruptions':>14}{'check runs':>14}{'lines shown':>14}")
    with scratch_folder() as folder:
        for number, (name, job) in enumerate(JOBS.items()):
            without, granted = (
                carry_out(job, folder / f"{number}{grant}", grant=grant) for grant in (False, True)
            )
            cells = [f"{without[kind]} → {granted[kind]}" for kind in ("interruptions", "runs", "lines")]
            print(f"{name:38}" + "".join(f"{cell:>14}" for cell in cells))
            missed = missed or granted["interruptions"] > job.most
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
