"""The project's config, parsed once and remembered so that readers need no YAML."""

import json
from typing import cast

from arc import __version__
from arc.model import digest, limits
from arc.model.errors import ArcError
from arc.model.records import Config, Rules
from arc.model.settings import CONFIG_PATH, DEFAULTS, rules_of
from arc.model.task import Task
from arc.storage.store import LOCAL, Store

_PARSED = f"{LOCAL}/config.json"


def load(store: Store, *, remember: bool = True) -> Config:
    text = store.read_text(CONFIG_PATH, limits.ARTIFACT_BYTES)
    for name in store.names(".arc"):
        # Where letter case does not matter, another spelling is the file that was just read.
        if name.lower() == "config.yml" or (name.lower() == "config.yaml" and text is None):
            raise ArcError(
                "invalid_config", f"Arc does not read .arc/{name}.", f"Move its text to {CONFIG_PATH}."
            )
    if text is None:
        return DEFAULTS
    # With the root in the key, a copy that came with a clone is never believed.
    key = digest.of_data([__version__, DEFAULTS, store.root, text])
    parsed = store.read_own(_PARSED)
    if parsed.get("key") == key and isinstance(parsed.get("config"), dict):
        return cast(Config, parsed["config"])

    from arc.formats.config import read_config
    from arc.storage.workflows import phase_names

    config = read_config(text, lambda: phase_names(store))
    if remember:
        store.cache(_PARSED, json.dumps({"key": key, "config": config}))
    return config


def requires_task(store: Store) -> bool:
    """Asked by the hook when no task is taken up, so it is quick, quiet and writes nothing."""
    try:
        mentioned = b"require_task" in (store.read(CONFIG_PATH, limits.ARTIFACT_BYTES) or b"").lower()
        return mentioned and load(store, remember=False)["require_task"]
    except ArcError:
        return False  # `arc status` names the problem


def rules_for(store: Store, task: Task) -> Rules:
    """The approved rules; until there are any, those that the plan's approval would fix."""
    return task.rules or rules_of(load(store))
