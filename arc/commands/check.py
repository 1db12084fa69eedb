"""`arc check`: was every change on this branch approved? It reads commits, and runs nothing from them."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from functools import cached_property
from typing import Annotated, TypedDict

import typer

from arc.changes.fork import Claims
from arc.changes.git import SUBMODULE
from arc.changes.tree import counts
from arc.commands import Line, Options, project_store, reply, say
from arc.formats.layout import meaning
from arc.gate import summary
from arc.gate.report import report_from_history
from arc.rules import limits
from arc.rules.errors import ArcError, Problem
from arc.rules.scope import Patterns, Scope, is_reserved
from arc.rules.task import Task
from arc.rules.text import count, some
from arc.store import ATTRIBUTES, INDEX, LOCAL, Store, tasks
from arc.store.state import state_path
from arc.team import Branch, signing, soundness
from arc.team.soundness import Flaw

_MOST_UNDER_ONE_HINT = 20


class Format(StrEnum):
    text = "text"
    markdown = "markdown"


class Checked(TypedDict):
    base: str
    mode: str
    files: list[str]
    tasks: list[summary.Summary]
    notes: list[str]
    failures: list[Problem]


def command(
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="The branch to be merged into. By default origin/HEAD, or main."),
    ] = None,
    format: Annotated[Format, typer.Option(help="`markdown` suits a pull request.")] = Format.text,
    optional: Annotated[bool, typer.Option("--optional", help="Pass a branch that carries no task.")] = False,
) -> None:
    """For CI: was every change committed since the base planned, approved and verified?

    Example: arc check --base origin/main --format markdown
    """
    checked = check(project_store(), base, optional=optional)
    if Options.json:
        require_approved(checked)
    if format is Format.markdown and not Options.json:
        say(_markdown(checked))
    else:
        reply(checked, _text)
    raise typer.Exit(1 if checked["failures"] else 0)


def check(store: Store, base: str | None, *, optional: bool = False) -> Checked:
    branch = Branch(store, base)
    audit = _Audit(branch, store, optional)
    return {
        "base": branch.name,
        "mode": branch.settings["mode"],
        "files": list(filter(audit.needs_approval, branch.changed)),
        "tasks": summary.of([report_from_history(branch.head, t) for t in audit.finished], audit.signers),
        "notes": list(audit.notes()),
        "failures": [{"code": f.code, "message": f.message, "hint": audit.hint(f)} for f in audit.flaws],
    }


def require_approved(checked: Checked) -> Checked:
    if failures := checked["failures"]:
        listed = "\n".join(_failure_lines(failures))
        raise ArcError("unapproved_changes", listed, "Mend each, commit, and check again.", failures)
    return checked


class _Audit:
    """Each task that the branch touched, and the changes for which none of them answers."""

    def __init__(self, branch: Branch, checkout: Store, optional: bool) -> None:
        self._branch = branch
        self._checkout = checkout  # only for hints: the verdict rests on the commits alone
        self._own_files = {INDEX, ATTRIBUTES, ".arc/.gitignore", *branch.adoption}
        # What should never have been committed may be taken out.
        self._own_files |= {
            p for p in branch.changed if p.startswith(f"{LOCAL}/") and p not in branch.head.contents
        }
        # A task, or a change to a record or to the settings, holds the whole branch to the rules.
        changed = set(branch.changed) - self._own_files
        is_held = not optional or any(path.casefold().split("/")[0] == ".arc" for path in changed)
        self._unchecked = set() if is_held else changed
        self._exempt = set(filter(Patterns(branch.settings["exempt"]), branch.changed))
        self._exempt -= {path for path in self._exempt if path.startswith(".arc/")}
        self._others: list[Task] = []
        self._unsound: set[str] = set()  # no approval can mend these tasks
        self._restorable = False
        self.finished: list[Task] = []
        self.signers: dict[str, str] = {}
        self.flaws: list[Flaw] = []
        for id in branch.task_files:
            found = soundness.read_whole(branch, id)
            self.flaws += self._take(found) if isinstance(found, Task) else [self._refuse(id, found)]
        self._claims, fork = Claims(self.finished), branch.fork
        left = self._claims.unexplained(branch.tree, fork.commit, fork.contents, branch.head.contents)
        # Until a task's state is back, nobody can tell which changes it answers for.
        self._left = {
            p: change for p, change in left.items() if self.needs_approval(p) and not self._restorable
        }
        causes = list(map(self._cause, self._left))
        self._at_work = sorted({flaw.about[0] for flaw in causes if flaw.code == "task_open"})
        self.flaws += causes

    def needs_approval(self, path: str) -> bool:
        is_litter_removed = not (counts(path) or is_reserved(path) or path in self._branch.head.contents)
        return not (
            path in self._own_files or path in self._exempt or path in self._unchecked or is_litter_removed
        )

    def notes(self) -> Iterator[str]:
        for task in self._others:
            if task.id not in self._at_work:
                standing = "was dropped" if task.dropped else f"is still in {task.phase['name']}"
                yield f"Task {task.id} {standing}, and answers for no change."
        if self._unchecked:
            yield f"This branch carries no task, so {count(len(self._unchecked), 'file')} went unchecked."
        if self._branch.adoption:
            yield f"This branch sets Arc up, which needs no approval: {some(self._branch.adoption)}"
        if self._exempt:
            yield f"Exempt by the base's config: {some(sorted(self._exempt))}"
        if uncommitted := self._branch.tree.uncommitted:
            yield f"Not committed, so not checked: {some(uncommitted)}"

    def hint(self, flaw: Flaw) -> str:
        """Its commands stand in backticks, in the order in which they are to be run."""
        match flaw.code, flaw.about:
            case "newer_state", _:
                return "Upgrade the Arc that runs this check."
            case "conflicted_state", _:
                return "Run `arc resolve`, then `git add .arc` and commit."
            case "history_rewritten" | "damaged_state" | "too_large", (commit, *paths):
                return f"Run {_restoring(commit, paths)} and commit."
            case "artifact_changed", (id, phase, path):
                show = shlex.join(["arc", "show", id, "--phase", phase, "--approved"])
                return f"Run `{show} > {shlex.quote(path)}`, then {self._staging([path])} and commit."
            case "unsupported_phase" | "beyond_grant", (id, phase) if id not in self._unsound:
                return f"Run {_typed('arc', 'reopen', phase, '--task', id)}. Finish the task, and commit."
            case "no_submodule", (folder,):
                fetch = _typed("git", "submodule", "update", "--init", "--no-recommend-shallow", "--", folder)
                return f"Run {fetch}. In CI, check out submodules, with fetch-depth 0."
            case "other_project", (folder,):
                own_check = _typed("arc", "-C", folder, "check")
                return f"Check it with {own_check}, and list its folder under `exempt` on the base."
        return self._way_to_approval

    def _take(self, task: Task) -> list[Flaw]:
        branch, claim = self._branch, soundness.unsupported(task)
        flaws, is_done = [claim] if claim else [], task.closed and not task.dropped
        is_new = is_done and not branch.finished_before(task.id)
        self._own_files.update([state_path(task.id), *soundness.own_artifacts(task)])
        if claim or is_new or self._means_the_same(task.record_path):
            self._own_files.add(task.record_path)
        if not is_done:
            self._others.append(task)
            return flaws
        if is_new:
            self.finished.append(task)
            flaws += soundness.judge(branch, task, self.signers)
        if flaws:
            self._unsound.add(task.id)
        return [*flaws, *soundness.changed_artifacts(branch, task)]

    def _refuse(self, id: str, flaw: Flaw) -> Flaw:
        branch, paths = self._branch, self._branch.task_files[id]
        self._own_files.update(paths)
        commit = soundness.whole_in(branch, id)
        if commit or flaw.code in ("newer_state", "conflicted_state"):
            self._restorable |= not branch.finished_before(id)
            gone = [path for path in paths if path not in branch.head.contents]
            return flaw._replace(about=(commit or "", *sorted({state_path(id), *gone})))
        self._unsound.add(id)
        return flaw

    def _means_the_same(self, path: str) -> bool:
        """As when a formatter has gone over the record page of an older task."""
        with suppress(ArcError):
            old, new = (
                f.read_text(path, limits.ARTIFACT_BYTES) for f in (self._branch.fork, self._branch.head)
            )
            return old is not None and new is not None and meaning(old) == meaning(new)
        return False

    def _cause(self, path: str) -> Flaw:
        if "/.arc/" in path:
            return Flaw("other_project", f"{path} is another project's.", (path.partition("/.arc/")[0],))
        if not counts(path):
            kind = "Only Arc writes there" if is_reserved(path) else "It belongs in .gitignore"
            return Flaw("no_task", f"{path} changed, and no task can cover it. {kind}.{self._ignoring}")
        claims, change = self._claims.on(path), self._left[path]
        suspects = [task for task in self._others if _is_part_of(task, path)]
        for task in suspects:
            # A plan that is only approved does not take the blame for an edit of a finished task's file.
            if not task.dropped and (
                task.last_known or task.done_steps or task.base is not None or not claims
            ):
                message = f"{path} was changed for task {task.id}, which is still in {task.phase['name']}."
                return Flaw("task_open", message, (task.id,))
        for folder in self._unread_submodules:
            if f"{path}/".startswith(f"{folder}/"):
                return Flaw(
                    "no_submodule", f"{path} cannot be checked without the submodule {folder}.", (folder,)
                )
        approved = f"that was approved in task {some([claim.task.id for claim in claims])}"
        if claims and change["before"] == change["after"]:
            return Flaw("change_missing", f"{path} lacks the change {approved}.")
        if claims:
            return Flaw("change_differs", f"The change to {path} is not the one {approved}.")
        if suspects:
            return Flaw("task_dropped", f"{path} was changed for task {suspects[0].id}, which was dropped.")
        return Flaw("no_task", f"{path} changed with no task.{self._ignoring}")

    @cached_property
    def _ignoring(self) -> str:
        return self._branch.ignoring(state_path("task"))

    @cached_property
    def _unread_submodules(self) -> list[str]:
        """Those that a task changed, and whose commits this checkout lacks."""
        gitlinks = [
            p for p, c in self._left.items() if (c["after"] or c["before"] or "").startswith(SUBMODULE)
        ]
        claimed = [path for task in self.finished for path in task.accepted]
        return [folder for folder in gitlinks if any(path.startswith(f"{folder}/") for path in claimed)]

    @cached_property
    def _way_to_approval(self) -> str:
        """The one hint for all that is not approved: take off what cannot be, and bring the rest to a gate."""
        if uncommitted := sorted(set(self._uncommitted())):
            return f"Where the task was done, commit all of it: {self._staging(uncommitted)}."
        branch, steps = self._branch, []
        void = [t for t in self.finished if not self._unsound.isdisjoint([t.id, *t.builds_on])]
        void_ids = {*self._unsound, *(task.id for task in void)}
        lost = [path for path in self._left if not counts(path) and "/.arc/" not in path]
        if lost := lost + [path for id in sorted(void_ids) for path in branch.task_files[id]]:
            steps.append(
                f"Take these off the branch, which leaves the code: {_restoring(branch.fork.commit, lost)}."
            )
        paths = list(filter(counts, self._left))
        if self._at_work:  # their gates may well take the other files too
            steps.append(
                f"Finish the work: {', '.join(_typed('arc', 'resume', id) for id in self._at_work)}."
            )
        elif paths or void_ids:
            # A follow-up is made again as one. Other void work needs a plan of its own.
            may_amend = void_ids == {task.id for task in void if task.amends}
            start = self._new_task([t for t in self.finished if may_amend and t not in void], paths)
            steps.append(f"Run {start}, and finish that task. Its last gate can also accept Arc's settings.")
        return " ".join([*steps, "Then commit."])

    def _new_task(self, finished: list[Task], paths: list[str]) -> str:
        """A follow-up to the task whose scope has most of the files; or, with none to amend, a task with a plan."""
        branch, words = self._branch, ["Changes on this branch", "--workflow", "do"]
        ranked = [
            (
                sum(map(Scope(["steps", "docs"], t.plan, t.rules).allows, paths)),
                t.chain[-1]["timestamp"],
                t.id,
            )
            for t in finished
            if signing.has_one_approver(branch.settings, [t, *signing.amended_by(branch.head, t)])
        ]
        if ranked:
            words = ["Follow-up", "--amends", max(ranked)[-1]]
        return _typed("arc", "new", *words, "--base", branch.name)

    def _uncommitted(self) -> Iterator[str]:
        """What would answer for some of the changes, and only the work tree has."""
        branch, ids, records = (
            self._branch,
            self._checkout.task_ids(),
            (".arc/states", ".arc/plans", ".arc/reports"),
        )
        for path, change in self._left.items():
            claims = self._claims.on(path)
            if claims and branch.tree.files.get(path) == claims[-1].change["after"] != change["after"]:
                yield path
        if self._ignoring and not ids:  # in CI, a task that git ignores has left no trace
            yield from records
        for id in set(ids) - {task.id for task in self.finished}:
            with suppress(ArcError):
                if state_path(id) not in branch.head.contents or branch.tree.is_dirty(state_path(id)):
                    task = tasks.named(self._checkout, id)
                    own = [*soundness.own_artifacts(task), *(task.accepted if task.closed else ())]
                    if not (self._left.keys().isdisjoint(own) or task.dropped or branch.finished_before(id)):
                        yield from (folder for folder in records if self._checkout.names(folder))

    def _staging(self, paths: list[str]) -> str:
        """A plain `git add` does nothing for a file in a submodule, or one that the index passes over."""
        commands = []
        for folder in self._branch.tree.parts:
            if inside := [p.removeprefix(f"{folder}/") for p in paths if p.startswith(f"{folder}/")]:
                commands.append(_typed("git", "-C", folder, "add", "--", *inside))
                commands.append(_typed("git", "-C", folder, "commit", "--allow-empty", "-m", "Approved work"))
                paths = [*(p for p in paths if not p.startswith(f"{folder}/")), folder]
        entries = self._branch.git.text("ls-files", "-v", "-z", "--", *paths).split("\0")
        if marked := [entry[2:] for entry in entries if entry[:1] in ("h", "s", "S")]:
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                commands.append(_typed("git", "update-index", flag, "--", *marked))
        return ", ".join([*commands, _typed("git", "add", "--force", "--", *paths)])


def _is_part_of(task: Task, path: str) -> bool:
    writes = [word for phase in task.phases.values() for word in phase["writes"]]
    covers_the_branch = task.base is not None and not task.dropped
    return covers_the_branch or path in task.last_known or Scope(writes, task.plan, task.rules).allows(path)


def _typed(*words: str) -> str:
    return f"`{shlex.join(words)}`"


def _restoring(commit: str, paths: Iterable[str]) -> str:
    """It also removes a file that the commit lacks."""
    return _typed("git", "restore", f"--source={commit[:12]}", "--staged", "--worktree", "--", *paths)


def _text(checked: Checked) -> Iterator[Line]:
    """The failures come last, where a terminal or a log leaves the reader."""
    for task in checked["tasks"]:
        yield from summary.text(task)
    yield from (("warn", note) for note in checked["notes"])
    yield from _failure_lines(checked["failures"])
    yield ("bad" if checked["failures"] else "good", f"{_verdict(checked)}.")


def _markdown(checked: Checked) -> Iterator[str]:
    yield f"**Arc {'❌' if checked['failures'] else '✅'} {summary.plain(_verdict(checked))}**"
    for line in [*_failure_lines(checked["failures"], "`{code}` {message}"), *checked["notes"]]:
        yield f"- {summary.prose(line)}"
    for task in checked["tasks"]:
        yield from ["", *summary.markdown(task)]


def _failure_lines(failures: list[Problem], form: str = "✗ {message} [{code}]") -> Iterator[str]:
    """One hint often mends many failures, and is to be followed once."""
    groups: dict[str, list[str]] = {}
    for failure in failures:
        groups.setdefault(failure["hint"], []).append(form.format_map(failure))
    for hint, lines in groups.items():
        yield from lines[:_MOST_UNDER_ONE_HINT]
        if rest := lines[_MOST_UNDER_ONE_HINT:]:
            yield f"and {len(rest):,} more"
        yield f"→ {hint}"


def _verdict(checked: Checked) -> str:
    if failures := checked["failures"]:
        return f"Not approved: {count(len(failures), 'problem')} against {checked['base']}"
    if files := checked["files"]:
        return f"Approved: {count(len(files), 'file')} changed since {checked['base']}"
    return f"Nothing that needs approval has been committed since {checked['base']}"
