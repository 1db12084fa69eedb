"""The project's workflows, and its config, which is parsed once and remembered so that readers need no YAML."""

import json
import os
import re
from contextlib import suppress
from functools import cache
from typing import cast

from arc import __version__
from arc.rules import digest, limits
from arc.rules.errors import ArcError
from arc.rules.shapes import CONFIG_PATH, DEFAULTS, Config, Rules, Workflow, rules_of
from arc.rules.task import Task
from arc.rules.text import folded, suggestion
from arc.store import BUNDLE, LOCAL, Folder, Store, read_bundled
from arc.store.git import ask_git, git_folder, git_top

OWN_WORKFLOWS = ".arc/workflows"
BUILT_IN_WORKFLOWS = "templates/workflows"


def own_workflows(project: Folder) -> dict[str, str]:
    """The path of each of the project's workflows, by name."""
    found = {}
    for file in sorted(project.names(OWN_WORKFLOWS), reverse=True):
        name, extension = os.path.splitext(folded(file))
        if extension in (".yaml", ".yml") and not name.startswith("."):
            found[name] = f"{OWN_WORKFLOWS}/{file}"
    return found


def built_in_names() -> list[str]:
    return sorted(file.removesuffix(".yaml") for file in os.listdir(os.path.join(BUNDLE, BUILT_IN_WORKFLOWS)))


def workflow_names(project: Folder) -> list[str]:
    return sorted({*own_workflows(project), *built_in_names()})


def phase_names(project: Folder) -> list[str]:
    found: set[str] = set()
    for name in workflow_names(project):
        with suppress(ArcError):  # `arc workflow list` names it
            found.update(phase["name"] for phase in load_workflow(project, name)["phases"])
    return sorted(found)


def load_workflow(project: Folder, name: str) -> Workflow:
    from arc.formats.settings import read_workflow  # late, as it loads pydantic

    own = own_workflows(project)
    if name in own:
        return read_workflow(project.read_text(own[name], limits.ARTIFACT_BYTES) or "", own[name])
    if name in built_in_names():
        return built_in_workflow(name)
    raise ArcError(
        "unknown_workflow", f"There is no workflow named `{name}`.", suggestion(name, workflow_names(project))
    )


@cache
def built_in_workflow(name: str) -> Workflow:
    from arc.formats.settings import read_workflow

    path = f"{BUILT_IN_WORKFLOWS}/{name}.yaml"
    return read_workflow(read_bundled(path) or "", path)


_PARSED = f"{LOCAL}/config.json"
_SETTINGS = (CONFIG_PATH, ".arc/workflows", ".arc/templates")
# Loose, as it reads a config that may have a typo. Only a comment or a plain "no" does not count.
_ASKS_FOR_TASK = rb"(?im)^[^#\n]*require[sd]?.?task(?!s?\W*(?:false|no|off)\b)"


def load_config(store: Store, *, remember: bool = True) -> Config:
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

    from arc.formats.settings import read_config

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
    return load_config(store, remember=False)["require_task"]


def rules_for(store: Store, task: Task) -> Rules:
    """The approved rules; until there are any, those that the plan's approval would fix."""
    return task.rules or rules_of(load_config(store))


def _is_left_out(store: Store) -> bool:
    """Has the project settings that a sparse checkout keeps off the disk?"""
    top = git_top(store.root)
    if not top or not os.path.exists(os.path.join(git_folder(top), "info", "sparse-checkout")):
        return False
    committed = ask_git(store.root, "ls-tree", "--name-only", "HEAD", "--", *_SETTINGS)
    return bool(committed) and ask_git(store.root, "ls-files", "-t", "--", *_SETTINGS).startswith(b"S ")
