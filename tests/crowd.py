"""Many tasks at once: copies of real ones, each under a new id with its history linked again for that id."""

import json

from arc.rules import digest
from arc.rules.task import read_event
from arc.store.state import dump_state, state_path


def copy_tasks(repo, originals, count, title="Task {number}"):
    """Add `count` tasks, taking the originals in turn. Returns their ids."""
    sources = []
    for task in originals:
        artifacts = {path: repo.read(path) for path in repo.state(task)["artifacts"].values()}
        sources.append((task, repo.read(state_path(task)), artifacts))

    ids = [digest.of_text(str(number))[:8] for number in range(count)]
    for number, new in enumerate(ids):
        old, text, artifacts = sources[number % len(sources)]
        state, previous, after = json.loads(text.replace(old, new)), None, ""
        state["title"] = title.format(number=number)
        for event in state["history"]:
            event["after"] = after
            if "previous" in event:
                event["previous"] = previous
                previous = event["id"] = digest.of_approval(new, read_event(state, event))
            after = digest.of_event(read_event(state, event))
        repo.write(state_path(new), dump_state(state))
        for path, content in artifacts.items():
            repo.write(path.replace(old, new), content)
    return ids
