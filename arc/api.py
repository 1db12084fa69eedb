"""The verbs that anyone may use. The command line and the MCP server call them too."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from arc.clients import people
from arc.model.errors import ArcError
from arc.storage.store import Store

if TYPE_CHECKING:
    from arc.audit.proof import Checked
    from arc.history.log import Log
    from arc.verbs.start import Briefing
    from arc.verbs.status import Overview, Shown
    from arc.verbs.view import TaskView
    from arc.verbs.work import Progress, Verified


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
        self._store = Store.find(os.fspath(path))
        self._client = people.agent_in(os.environ)
        self._progress: Progress | None = None

    @property
    def root(self) -> str:
        """The folder that holds .arc/, or will."""
        return self._store.root

    def new(self, title: str, *, workflow: str = "feature", slug: str | None = None) -> TaskView:
        """Start a task, take it up, and write its plan from the template."""
        from arc.verbs import start

        return start.new(self._store, title, workflow, slug, self._client)

    def status(self, task: str | None = None, *, all: bool = False) -> Overview:
        """The open tasks (with `all`, the closed ones too), and one in full: by default the active one."""
        from arc.verbs import status

        return status.status(self._store, task, self._client, closed_too=all)

    def resume(self, task: str | None = None) -> Briefing:
        """Take a task up, and return all that a new session needs."""
        from arc.verbs import start

        return start.resume(self._store, task, self._client)

    def show(self, task: str | None = None, *, phase: str | None = None, approved: bool = False) -> Shown:
        """An artifact's path and text: as it is now, or as it was `approved`."""
        from arc.verbs import status

        return status.show(self._store, task, phase, approved=approved)

    def step(self, *steps: str, task: str | None = None) -> TaskView:
        """Mark steps done."""
        from arc.verbs import work

        return work.step(self._store, task, steps, self._client)

    def verify(self, task: str | None = None) -> Verified:
        """Run the approved checks and record the evidence. If one fails, raise `checks_failed` after that."""
        from arc.verbs import work

        return work.verify(self._store, task, self._client, self._progress)

    def submit(self, task: str | None = None) -> TaskView:
        """Check the phase's requirements, then wait at its gate, or go on if it has none."""
        from arc.gate import gate

        return gate.submit(self._store, task, self._client)

    def reopen(self, phase: str, *, task: str | None = None) -> TaskView:
        """Go back to a phase. Its approval and all later ones end."""
        from arc.verbs import work

        return work.reopen(self._store, task, phase, self._client)

    def log(
        self, task: str | None = None, *, grep: str | None = None, file: str | os.PathLike[str] | None = None
    ) -> Log:
        """History; or the tasks that mention `grep`, or that changed `file`."""
        from arc.history import log as history

        return history.log(self._store, task, grep, None if file is None else os.fspath(file))

    def check(self, base: str | None = None) -> Checked:
        """Was every change committed since `base` approved? If not, raise `unapproved_changes` with each failure."""
        from arc.audit import check, proof

        checked = check.check(self._store, base)
        if error := proof.refusal(checked):
            raise error
        return checked
