"""Laying out a phase's artifact, and reading it back."""

from collections.abc import Mapping
from typing import NamedTuple

from arc.formats import importing
from arc.formats.located import refusal
from arc.formats.markdown import Artifact
from arc.formats.plan import read_plan
from arc.formats.review import read_breaks, read_review
from arc.model import limits
from arc.model.codes import ErrorCode
from arc.model.errors import ArcError
from arc.model.plan import Break, Plan, Review
from arc.model.records import PLAN, Phase
from arc.model.task import Task, has_artifact
from arc.model.text import printable, slug_of
from arc.storage import config, tasks, templates
from arc.storage.config import rules_for
from arc.storage.files import as_text
from arc.storage.store import Store


class Reading(NamedTuple):
    text: str | None = None
    digest: str | None = None
    plan: Plan | None = None
    review: Review | None = None
    breaks: Mapping[str, Break] = {}
    error: ArcError | None = None


def lay_out(store: Store, task: Task, source: str | None = None) -> None:
    """Write the present phase's artifact from its template, around any `source`. One that is there stays."""
    phase, state = task.phase, task.state
    if task.closed or not has_artifact(phase):
        return
    folder = "plans" if phase["name"] == PLAN else "reports"
    new_path = f".arc/{folder}/{task.id}-{slug_of(state['slug'])}.{slug_of(phase['name'])}.md"
    path = state["artifacts"].setdefault(phase["name"], new_path)
    if store.read(path, 0) is None:
        blank = _blank(store, task, phase)
        store.save(path, importing.into(blank, source) if source else blank)


def read(store: Store, task: Task, phase: Phase) -> Reading:
    if not has_artifact(phase):
        return Reading()
    path = task.state["artifacts"].get(phase["name"])
    content = store.read_whole(path, limits.ARTIFACT_BYTES) if path else None
    if not path or content is None:
        hint = f"Run `resume` on task {task.id} to have it written again."
        raise ArcError("no_artifact", f"{path or 'The ' + phase['name']} is missing.", hint)

    text = as_text(content, path)
    artifact, plan, review, breaks = Artifact(text), None, None, {}
    problems = artifact.unfilled(phase["sections"], Artifact(_blank(store, task, phase)))
    if phase["name"] == PLAN:
        plan, more = read_plan(artifact, phase, rules_for(store, task))
        problems += more
    elif "verdicts" in phase["requires"] and task.plan:
        review, more = read_review(artifact, task.plan, rules_for(store, task))
        breaks = read_breaks(artifact, task.plan, rules_for(store, task))
        problems += more
    code: ErrorCode = "invalid_plan" if phase["name"] == PLAN else "invalid_report"
    error = refusal(code, path, problems, "Mend them all, then `submit` again.") if problems else None
    return Reading(text, tasks.artifact_digest(task, phase["name"], content), plan, review, breaks, error)


def _blank(store: Store, task: Task, phase: Phase) -> str:
    rules = rules_for(store, task)
    values: dict[str, object] = {
        "id": task.id,
        "title": printable(task.state["title"]),
        "phase": phase,
        "criteria": task.plan["criteria"] if task.plan else [],
        "steps": task.plan["steps"] if task.plan else [],
        "principles": rules["principles"],
        "lenses": rules["lenses"],
    }
    return templates.render(store, phase["template"] or "", config.load(store)["language"], values)
