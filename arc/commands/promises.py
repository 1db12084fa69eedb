"""`promises`: what does this code guarantee today?"""

from collections.abc import Iterator
from typing import Annotated, NotRequired, TypedDict

import typer

from arc.checks import exclusive, lint, running
from arc.checks.output import excerpt
from arc.commands import Line, project_store, reply
from arc.commands.arguments import located
from arc.commands.verify import Progress, report_check
from arc.gate.report import report_from_history
from arc.history.promises import Promises, is_within, path_from_root
from arc.rules.errors import ArcError
from arc.rules.evidence import finds_no_test
from arc.rules.shapes import Result
from arc.rules.text import count, flat, within_bytes
from arc.store import Store, tasks
from arc.store.settings import load_config

_OUTPUT_BYTES = 2_400
_MOST_NAMED = 3


def command(
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Only those on a file or folder.")] = None,
    run: Annotated[
        bool, typer.Option("--run", help="Run their checks, and exit 1 if one is broken.")
    ] = False,
) -> None:
    """What finished tasks promised, and still do.

    Example: arc promises --file src/auth --run
    """
    store, path = project_store(), located(file)
    reply(run_promises(store, path, report_check) if run else list_promises(store, path), _lines)


def _lines(data: "PromiseList") -> Iterator[Line]:
    last = None
    for promise in data["promises"]:
        if promise["task"] != last:
            yield [("accent", promise["task"]), "  ", ("title", promise["title"])]
            yield from [("quiet", f"  {promise['why']}")] if promise["why"] else []
        last = promise["task"]
        yield [
            ("good", "  ✓ ") if promise.get("kept") else "  ",
            f"{promise['name']} {flat(promise['text'])}",
        ]
        yield ("quiet", f"    $ {promise['check']}")
    if last is None:
        yield "No promise. A finished task's criterion is one, if it has a check."


class PromiseView(TypedDict):
    name: str
    text: str
    check: str
    task: str
    title: str
    why: str
    kept: NotRequired[bool]


class PromiseList(TypedDict):
    promises: list[PromiseView]


def list_promises(store: Store, file: str | None) -> PromiseList:
    folder = None if file is None else path_from_root(store, file)
    found = Promises(store).on(None if folder is None else lambda path: is_within(path, folder))
    reports = {id: report_from_history(store, tasks.named(store, id)) for id in {one.task for one in found}}
    return {
        "promises": [
            {
                "name": one.promise["name"],
                "text": one.promise["text"],
                "check": one.promise["check"],
                "task": one.task,
                "title": reports[one.task].task.state["title"],
                "why": within_bytes(" ".join(reports[one.task].why.split()), 240),
            }
            for one in found
        ]
    }


def run_promises(store: Store, file: str | None, progress: Progress) -> PromiseList:
    """Each command once. It is refused if a promise is broken."""
    promises, timeout = list_promises(store, file)["promises"], load_config(store)["check_timeout"]
    commands = list(dict.fromkeys(promise["check"] for promise in promises))
    results: dict[str, Result] = {}
    for number, command in enumerate(commands, 1):
        with exclusive(store):
            progress(number, len(commands), command, None)
            results[command] = running.run(command, [], store.root, timeout)
        progress(number, len(commands), command, results[command])
    for promise in promises:
        result = results[promise["check"]]
        promise["kept"] = result["exit"] == 0 and (not finds_no_test(result))
    if broken := [promise for promise in promises if not promise["kept"]]:
        lines = [f"{len(broken)} of {count(len(promises), 'promise')} broken."]
        failing = list(dict.fromkeys(promise["check"] for promise in broken))
        for command in failing:
            own = [promise for promise in broken if promise["check"] == command]
            output = excerpt(results[command].get("output", ""), _OUTPUT_BYTES // len(failing) + 1)
            lines += [f"$ {command}", output or "It ran no test, or printed nothing."]
            lines += [f"{p['name']} {flat(p['text'])} ({p['title']})" for p in own[:_MOST_NAMED]]
            lines += [f"and {len(own) - _MOST_NAMED:,} more"] if own[_MOST_NAMED:] else []
        hint = "Mend the code in a task. To end a promise, a person runs `arc retire PROMISE -m WHY`."
        if any(finds_no_test(results[command]) or lint.misjudged(command) for command in failing):
            hint = f"If the check is at fault, a person replaces it: `arc retire PROMISE -m WHY --check CMD`. {hint}"
        raise ArcError("promises_broken", "\n".join(lines), hint)
    return {"promises": promises}
