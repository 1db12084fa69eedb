"""`promises`: what does this code guarantee today?"""

from typing import NotRequired, TypedDict

from arc.checks import running
from arc.gate import report
from arc.history.log import is_within, path_from_root
from arc.history.promises import Promises
from arc.model.errors import ArcError
from arc.model.results import Result
from arc.model.text import count, within_bytes
from arc.storage import config, tasks
from arc.storage.store import Store
from arc.verbs.verify import Progress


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


def listing(store: Store, file: str | None) -> PromiseList:
    folder = None if file is None else path_from_root(store, file)
    found = Promises(store).on(None if folder is None else lambda path: is_within(path, folder))
    reports = {
        id: report.from_the_record(store, tasks.named(store, id)) for id in {one.task for one in found}
    }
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


def run(store: Store, file: str | None, progress: Progress) -> PromiseList:
    """Each command once. It is refused if a promise is broken."""
    promises, timeout = listing(store, file)["promises"], config.load(store)["check_timeout"]
    commands = list(dict.fromkeys(promise["check"] for promise in promises))
    results: dict[str, Result] = {}
    for number, command in enumerate(commands, 1):
        progress(number, len(commands), command, None)
        results[command] = running.run(command, [], store.root, timeout)
        progress(number, len(commands), command, results[command])
    for promise in promises:
        result = results[promise["check"]]
        promise["kept"] = result["exit"] == 0 and ("counts" not in result or result["counts"]["passed"] > 0)
    if broken := [promise for promise in promises if not promise["kept"]]:
        lines = [f"{len(broken)} of {count(len(promises), 'promise')} broken."]
        for command in dict.fromkeys(promise["check"] for promise in broken):
            lines += [f"{p['name']} {p['text']} ({p['title']})" for p in broken if p["check"] == command]
            lines += [f"$ {command}", results[command]["output"] or "It ran no test, or printed nothing."]
        hint = "Mend the code in a task. To end a promise, list it under `retires` in that task's plan."
        raise ArcError("promises_broken", "\n".join(lines), hint)
    return {"promises": promises}
