"""Runs of `verify` that outlast a tool call. A client gives a call minutes at most, and a suite may need more."""

import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable

import anyio.to_thread

from arc.api import Project
from arc.changes.work import Work
from arc.checks import running_check
from arc.clients import named
from arc.commands.verify import Verified
from arc.commands.view import choose
from arc.rules.errors import ArcError
from arc.rules.evidence import evidence_now
from arc.rules.shapes import Result
from arc.store import tasks

PROGRESS_SECONDS = 10.0
_POLL_SECONDS = 0.2

Report = Callable[[float, int, str], Awaitable[None]]
"""Takes the checks done, their count, and what is going on."""


class _Run(threading.Thread):
    outcome: Verified | Exception
    """There once the thread has ended."""

    def __init__(self, project: Project, task_id: str, needed: bool, ended: "_Run | None") -> None:
        super().__init__()
        self.cancelled = threading.Event()
        self.news: deque[tuple[int, int, str]] = deque()
        self.callers = 0
        self.is_joined = False
        self._project, self._task_id, self._needed = project, task_id, needed
        self._earlier = ended.outcome if ended else None
        project._cancelled, project._progress = self.cancelled, self._announce

    def run(self) -> None:
        self.outcome = self._earlier or self._verify(self._needed)
        # The code may have changed between the call that started the checks and the one that gets the result.
        if self._earlier or self.is_joined:
            try:
                self.outcome = self._brought_up_to_date(self.outcome)
            except Exception as error:
                self.outcome = error

    def doing(self) -> str:
        return running_check(self._project._found, self._task_id) or "the checks"

    def _announce(self, number: int, count: int, command: str, result: Result | None) -> None:
        if result is None:
            self.news.append((number - 1, count, f"Check {number} of {count}: {command}"))
        elif number == count:
            self.news.append((count, count, "The checks have run"))

    def _verify(self, needed: bool) -> Verified | Exception:
        try:
            return self._project.verify(self._task_id, needed=needed)
        except Exception as error:
            return error

    def _brought_up_to_date(self, earlier: Verified | Exception) -> Verified | Exception:
        """Runs only the checks that have no result on the code as it is now."""
        if isinstance(earlier, Exception):
            return earlier if self._still_fails() else self._verify(needed=True)
        verified = self._project.verify(self._task_id, needed=True)
        verified["checks"] = verified["checks"] or earlier["checks"]
        return verified

    def _still_fails(self) -> bool:
        store = self._project._store
        task = tasks.require_open(tasks.named(store, self._task_id))
        lacking = [e for e in evidence_now(task, Work(store, task)) if not e.is_enough]
        return bool(lacking) and all(evidence.fails for evidence in lacking)


# By project and task: the runs whose result no call has had yet. Only the event loop touches this.
_unanswered: dict[tuple[str, str], _Run] = {}


async def verify(project: Project, name: str | None, needed: bool, report: Report) -> Verified:
    """Starts the task's run or joins it. Raises `checks_running` if the client would not wait for its end."""
    task = await anyio.to_thread.run_sync(lambda: choose(project._store, name))
    key = (project.root, task.id)
    run = _unanswered.get(key)
    if run and run.is_alive():
        run.is_joined = True
    else:
        run = _unanswered[key] = _Run(project, task.id, needed, ended=run)
        run.start()

    run.callers += 1
    try:
        await _wait(run, named(project._client).call_seconds, report)
    except anyio.get_cancelled_exc_class():
        if run.callers == 1:
            run.cancelled.set()
            _forget(key, run)
        raise
    finally:
        run.callers -= 1

    if run.is_alive():
        message = f"Still running, with no result yet: {run.doing()}"
        raise ArcError("checks_running", message, "Edit nothing, and call `verify` again: it joins this run.")
    _forget(key, run)
    if isinstance(run.outcome, Exception):
        raise run.outcome
    return run.outcome


def end_all() -> None:
    """Returns when every check has stopped, and every break is out of its file."""
    runs = [thread for thread in threading.enumerate() if isinstance(thread, _Run)]
    for run in runs:
        run.cancelled.set()
    for run in runs:
        if run.is_alive():
            run.join()


async def _wait(run: _Run, seconds: float, report: Report) -> None:
    started = reported = time.monotonic()
    progress, total = -1.0, 1
    while True:
        await anyio.to_thread.run_sync(run.join, _POLL_SECONDS)
        is_over = not run.is_alive() or time.monotonic() - started >= seconds
        if time.monotonic() - reported >= PROGRESS_SECONDS:
            run.news.append((0, total, f"Still running: {run.doing()}"))
        while run.news:
            reported = time.monotonic()
            done, total, message = run.news.popleft()
            progress = max(done, progress + 0.001)  # the protocol has it grow with each message
            await report(progress, total, message)
        if is_over:
            return


def _forget(key: tuple[str, str], run: _Run) -> None:
    if _unanswered.get(key) is run:
        del _unanswered[key]
