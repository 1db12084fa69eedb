"""Runs of `verify` that outlast a tool call. A client gives a call minutes at most, and a suite may need more."""

import threading
import time
from collections import deque

import anyio.to_thread
from mcp.server.mcpserver import Context

from arc.changes.work import Work
from arc.checks import running_check
from arc.clients import named
from arc.commands.verify import Verified, verify
from arc.commands.view import choose_task
from arc.rules.errors import ArcError
from arc.rules.evidence import evidence_now
from arc.rules.shapes import Result
from arc.server.calls import client_of
from arc.store import Store, tasks

PROGRESS_SECONDS = 10.0
_POLL_SECONDS = 0.2

# By project and task: the runs whose result no call has had yet. Only the event loop touches this.
_unanswered: dict[tuple[str, str], "_Run"] = {}


async def start_or_join(ctx: Context, store: Store, name: str | None, needed: bool) -> Verified:
    """Raises `checks_running` if the client would not wait for the end of the task's run."""
    client, task = client_of(ctx), await anyio.to_thread.run_sync(choose_task, store, name)
    key = (store.root, task.id)
    run = _unanswered.get(key)
    if run and run.is_alive():
        run.is_joined = True
    else:
        run = _unanswered[key] = _Run(store, task.id, client, needed, run.outcome if run else None)
        run.start()

    run.callers += 1
    try:
        await run.watch(ctx, named(client).call_seconds)
    except anyio.get_cancelled_exc_class():
        if run.callers == 1:
            run.cancelled.set()
        raise
    finally:
        run.callers -= 1
        is_over = run.cancelled.is_set() or not run.is_alive()
        if is_over and _unanswered.get(key) is run:
            del _unanswered[key]

    if not is_over or run.outcome is None:
        message = f"Still running, with no result yet: {run.doing()}"
        raise ArcError("checks_running", message, "Edit nothing, and call `verify` again: it joins this run.")
    if isinstance(run.outcome, Exception):
        raise run.outcome
    return run.outcome


def end_all() -> None:
    """Returns when every check has stopped, and every break is out of its file."""
    runs = [thread for thread in threading.enumerate() if isinstance(thread, _Run) and thread.is_alive()]
    for run in runs:
        run.cancelled.set()
    for run in runs:
        run.join()


class _Run(threading.Thread):
    def __init__(
        self, store: Store, task_id: str, client: str, needed: bool, earlier: Verified | Exception | None
    ) -> None:
        """`earlier` is what came of a run that ended between two calls."""
        super().__init__()
        self._store, self._task_id, self._client, self._needed = store, task_id, client, needed
        self._news: deque[tuple[int, int, str]] = deque()
        self.outcome = earlier
        self.cancelled = threading.Event()
        self.callers = 0
        self.is_joined = earlier is not None

    def run(self) -> None:
        self.outcome = self.outcome or self._verify(self._needed)
        # The code may have changed between the call that started the checks and the one that gets the result.
        if self.is_joined:
            try:
                self.outcome = self._brought_up_to_date(self.outcome)
            except Exception as error:
                self.outcome = error

    async def watch(self, ctx: Context, seconds: float) -> None:
        """Reports progress until the run ends or the time is up."""
        started = reported = time.monotonic()
        progress, total, is_over = -1.0, 1, False
        while not is_over:
            await anyio.to_thread.run_sync(self.join, _POLL_SECONDS)
            is_over = not self.is_alive() or time.monotonic() - started >= seconds
            if time.monotonic() - reported >= PROGRESS_SECONDS:
                self._news.append((0, total, f"Still running: {self.doing()}"))
            while self._news:
                reported = time.monotonic()
                done, total, message = self._news.popleft()
                progress = max(done, progress + 0.001)  # the protocol has it grow with each message
                await ctx.report_progress(progress, total, message)

    def doing(self) -> str:
        return running_check(self._store, self._task_id) or "the checks"

    def _verify(self, needed: bool) -> Verified | Exception:
        try:
            return verify(
                self._store,
                self._task_id,
                self._client,
                needed=needed,
                progress=self._announce,
                cancelled=self.cancelled,
            )
        except Exception as error:
            return error

    def _announce(self, number: int, count: int, command: str, result: Result | None) -> None:
        if result is None:
            self._news.append((number - 1, count, f"Check {number} of {count}: {command}"))
        elif number == count:
            self._news.append((count, count, "The checks have run"))

    def _brought_up_to_date(self, earlier: Verified | Exception) -> Verified | Exception:
        """Runs only the checks that have no result on the code as it is now."""
        task = tasks.require_open(tasks.named(self._store, self._task_id))
        lacking = [e for e in evidence_now(task, Work(self._store, task)) if not e.is_enough]
        failed = isinstance(earlier, Exception) or not all(check["passed"] for check in earlier["checks"])
        if failed and lacking and all(evidence.fails for evidence in lacking):
            return earlier
        now = self._verify(needed=True)
        if isinstance(now, dict) and isinstance(earlier, dict):
            now["checks"] = now["checks"] or earlier["checks"]
        return now
