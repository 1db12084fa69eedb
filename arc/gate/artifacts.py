"""Laying out a phase's artifact, and reading it back. A project's templates come with a clone, so all run sandboxed."""

import traceback
from collections.abc import Mapping
from typing import Any, NamedTuple

from jinja2 import FunctionLoader, StrictUndefined, TemplateNotFound
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from arc.checks import lint
from arc.formats import refusal
from arc.formats.markdown import KOREAN_HEADINGS, Artifact, import_into
from arc.formats.plan import read_plan
from arc.formats.review import read_review
from arc.rules import limits
from arc.rules.errors import ArcError, ErrorCode
from arc.rules.shapes import PLAN, Break, Phase, Plan, Review
from arc.rules.task import Task, has_artifact, is_review
from arc.rules.text import as_text, printable, slug_of
from arc.store import Folder, Store, read_bundled, tasks
from arc.store.settings import load_config, rules_for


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
    if task.closed or not has_artifact(phase) or (phase.get("review") and task.submission):
        return
    folder = "plans" if phase["name"] == PLAN else "reports"
    new_path = f".arc/{folder}/{task.id}-{slug_of(state['slug'])}.{slug_of(phase['name'])}.md"
    path = state["artifacts"].setdefault(phase["name"], new_path)
    if store.read(path, 0) is None:
        blank = _blank(store, task, phase)
        store.save(path, import_into(blank, source) if source else blank)


def withdraw_unwritten(store: Store, task: Task) -> None:
    """A review that may be left out, and was not begun, leaves no file behind."""
    phase = task.phase
    if phase.get("review") and phase["name"] in task.state["artifacts"]:
        reading = read(store, task, phase)
        if reading.review is None and reading.error is None:
            store.discard(task.state["artifacts"].pop(phase["name"]))


def read(store: Store, task: Task, phase: Phase) -> Reading:
    if not has_artifact(phase):
        return Reading()
    path = task.state["artifacts"].get(phase["name"])
    content = store.read_whole(path, limits.ARTIFACT_BYTES) if path else None
    if phase.get("review") and content is None:
        return Reading()
    if not path or content is None:
        hint = f"Run `resume` on task {task.id} to have it written again."
        raise ArcError("no_artifact", f"{path or 'The ' + phase['name']} is missing.", hint)

    text = as_text(content, path)
    artifact, plan, review = Artifact(text), None, None
    breaks: dict[str, Break] = {}
    blank = _blank(store, task, phase)
    if phase.get("review") and text == blank:
        return Reading(text, tasks.artifact_digest(task, phase["name"], content))
    problems = artifact.unfilled(phase["sections"], Artifact(blank))
    if phase["name"] == PLAN:
        plan, more = read_plan(
            artifact, phase, rules_for(store, task), lint=lambda check: lint.misjudged(check, store.root)
        )
        problems += more
    elif is_review(phase) and task.plan:
        review, breaks, more = read_review(
            artifact, task.plan, rules_for(store, task), owed=list(task.to_follow)
        )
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
        "checks": rules["checks"],
        "principles": rules["principles"],
        "lenses": rules["lenses"],
        "to_follow": task.to_follow,
    }
    return render_template(store, phase["template"] or "", load_config(store)["language"], values)


_OWN_TEMPLATES = ".arc/templates"


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**"])

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        raise SecurityError(f"`{operator}` is not allowed, as it could fill the memory")


def render_template(project: Folder, name: str, language: str, values: dict[str, object]) -> str:
    own = {file.lower(): f"{_OWN_TEMPLATES}/{file}" for file in project.names(_OWN_TEMPLATES)}

    def load(name: str) -> tuple[str, str, None] | None:
        if path := own.get(name.lower()) or own.get(name.lower().removesuffix(".j2")):
            return project.read_text(path, limits.ARTIFACT_BYTES) or "", path, None
        if not set(name) & set("/\\:"):
            for path in (f"templates/{language}/{name}", f"templates/{name}"):
                if name.endswith(".j2") and (text := read_bundled(path)) is not None:
                    return text, path, None
        return None

    sandbox = _Sandbox(
        loader=FunctionLoader(load), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    sandbox.filters["one_line"] = lambda text: printable(" ".join(str(text).split()))
    headings = KOREAN_HEADINGS if language == "ko" else {}
    text = ""
    try:
        template = sandbox.get_template(name)
        for piece in template.generate(values, language=language, heading=lambda h: headings.get(h, h)):
            text += piece
            if len(text) > limits.ARTIFACT_BYTES:
                raise SecurityError(f"it renders more than {limits.ARTIFACT_BYTES // 1024} KB")
    except TemplateNotFound as error:
        raise ArcError(
            "invalid_template", f"There is no template {error.name}.", f"Add it to {_OWN_TEMPLATES}/."
        ) from None
    except ArcError:
        raise
    except Exception as error:  # a template can raise whatever its expressions can
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in own.values()]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else name
        hint = "A person must mend the template, or remove it to use the built-in one."
        raise ArcError("invalid_template", f"{place}: {error}", hint) from None
    return text
