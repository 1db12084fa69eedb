"""The verbs that anyone may use. The command line and the MCP server have the same ones."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from arc.commands import caller, project_store
from arc.rules.errors import ArcError
from arc.store import Store

if TYPE_CHECKING:
    from arc.commands.check import Checked
    from arc.commands.log import Log
    from arc.commands.resume import Briefing
    from arc.commands.show import Shown
    from arc.commands.status import Overview
    from arc.commands.verify import Verified
    from arc.commands.view import TaskView


class Project:
    """The project that `path` lies in.

    Each method returns the `data` of its command's `--json` reply, and raises `ArcError` for a refusal.
    `task` is an id or a unique prefix of one, and may be left out where only one task could be meant.
    """

    # Each verb imports its own part of the engine, so that `status` does not pay for the others.

    def __init__(self, path: str | os.PathLike[str] = ".") -> None:
        if not os.path.isdir(path):
            raise ArcError(
                "no_such_folder", f"{os.fspath(path)} is not a folder.", "Give the project's folder."
            )
        self._root = Store.find(os.fspath(path)).root

    @property
    def _store(self) -> Store:
        return project_store(self.root)

    @property
    def root(self) -> str:
        """The folder that holds .arc/, or will."""
        return self._root

    def new(
        self,
        title: str,
        *,
        workflow: str = "feature",
        slug: str | None = None,
        after: str | None = None,
        source: str | os.PathLike[str] | None = None,
        amends: str | None = None,
        base: str | None = None,
        request: str | None = None,
    ) -> TaskView:
        """Start a task, take it up, and write its plan: from the template, or from the file `source`.

        With `amends` it follows up a finished task, and has that task's plan.
        With `base` it also covers what was committed since that branch and is not approved.
        """
        from arc.commands.new import new

        path = None if source is None else os.path.join(self.root, os.path.expanduser(source))
        return new(
            self._store,
            title,
            workflow,
            caller(),
            slug=slug,
            after=after,
            source=path,
            amends=amends,
            base=base,
            request=request,
        )

    def status(self, task: str | None = None, *, all: bool = False) -> Overview:
        """The open tasks (with `all`, the closed ones too), and one in full: by default the active one."""
        from arc.commands.status import status

        return status(self._store, task, caller(), closed_too=all)

    def resume(self, task: str | None = None) -> Briefing:
        """Take a task up, and return all that a new session needs."""
        from arc.commands.resume import resume

        return resume(self._store, task, caller())

    def show(self, task: str | None = None, *, phase: str | None = None, approved: bool = False) -> Shown:
        """An artifact's path and text: as it is now, or as it was `approved`."""
        from arc.commands.show import show

        return show(self._store, task, phase, approved=approved)

    def step(self, *steps: str, task: str | None = None) -> TaskView:
        """Mark steps done."""
        from arc.commands.step import step

        return step(self._store, task, steps, caller())

    def verify(self, task: str | None = None, *, needed: bool = False) -> Verified:
        """Run the approved checks and a review's breaks. A failed check is recorded, then raises `checks_failed`."""
        from arc.commands.verify import verify

        return verify(self._store, task, caller(), needed=needed)

    def submit(self, task: str | None = None, *, blocked: str | None = None) -> TaskView:
        """Check the phase's requirements, then wait at its gate, or go on if it has none."""
        from arc.commands.submit import submit

        return submit(self._store, task, caller(), blocked)

    def reopen(self, phase: str, *, task: str | None = None) -> TaskView:
        """Go back to a phase. Its approval and all later ones end."""
        from arc.commands.reopen import reopen

        return reopen(self._store, task, phase, caller())

    def log(
        self, task: str | None = None, *, grep: str | None = None, file: str | os.PathLike[str] | None = None
    ) -> Log:
        """History; or the tasks that mention `grep`, or that changed `file`."""
        from arc.commands.log import log

        return log(self._store, task, grep, None if file is None else os.fspath(file))

    def check(self, base: str | None = None, *, optional: bool = False) -> Checked:
        """Was every change committed since `base` approved? If not, raise `unapproved_changes` with each failure.

        With `optional`, a branch that carries no task passes.
        """
        from arc.commands.check import check, require_approved

        return require_approved(check(self._store, base, optional=optional))
