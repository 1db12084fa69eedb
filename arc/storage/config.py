"""The project's config, parsed once and remembered so that readers need no YAML."""

import json
import os
import re
from contextlib import suppress
from typing import cast

from arc import __version__
from arc.model import digest, limits
from arc.model.errors import ArcError
from arc.model.records import Config, Rules
from arc.model.settings import CONFIG_PATH, DEFAULTS, rules_of
from arc.model.task import Task
from arc.storage.checkout import git_folder
from arc.storage.files import git_top
from arc.storage.git import ask_git
from arc.storage.store import LOCAL, Store

_PARSED = f"{LOCAL}/config.json"
_SETTINGS = (CONFIG_PATH, ".arc/workflows", ".arc/templates")
# Loose, as it reads a config that may have a typo. Only a comment or a plain "no" does not count.
_ASKS_FOR_TASK = rb"(?im)^[^#\n]*require[sd]?.?task(?!s?\W*(?:false|no|off)\b)"


def load(store: Store, *, remember: bool = True) -> Config:
    text = store.read_text(CONFIG_PATH, limits.ARTIFACT_BYTES)
    for name in store.names(".arc"):
        # Where letter case does not matter, another spelling is the file that was just read.
        if name.lower() == "config.yml" or (name.lower() == "config.yaml" and text is None):
            raise ArcError(
                "invalid_config", f"Arc does not read .arc/{name}.", f"Move its text to {CONFIG_PATH}."
            )
    if text is None and _is_left_out(store):
        message = "This sparse checkout leaves out .arc/, which has the project's rules."
        raise ArcError("invalid_config", message, "Run `git sparse-checkout add .arc`.")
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
    """Asked by the hook when no task is taken up, so it is quick and writes nothing.

    A config that seems to ask for a task and cannot be loaded raises its error: a typo must not open the gate.
    """
    text = b""
    with suppress(ArcError):  # `arc status` names the problem
        text = store.read(CONFIG_PATH, limits.ARTIFACT_BYTES) or b""
        text = text or store.read(".arc/config.yml", limits.ARTIFACT_BYTES) or b""
    if not text and _is_left_out(store):
        text = ask_git(store.root, "cat-file", "blob", f"HEAD:./{CONFIG_PATH}")
    if b"require" not in text.lower() or not re.search(_ASKS_FOR_TASK, text):
        return False
    return load(store, remember=False)["require_task"]


def rules_for(store: Store, task: Task) -> Rules:
    """The approved rules; until there are any, those that the plan's approval would fix."""
    return task.rules or rules_of(load(store))


def _is_left_out(store: Store) -> bool:
    """Has the project settings that a sparse checkout keeps off the disk?"""
    top = git_top(store.root)
    if not top or not os.path.exists(os.path.join(git_folder(top), "info", "sparse-checkout")):
        return False
    committed = ask_git(store.root, "ls-tree", "--name-only", "HEAD", "--", *_SETTINGS)
    return bool(committed) and ask_git(store.root, "ls-files", "-t", "--", *_SETTINGS).startswith(b"S ")
