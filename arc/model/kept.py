"""What a state keeps beside its history."""

from collections.abc import Mapping

from arc.model import digest
from arc.model.records import Change, State


def unpacked(state: State, files: Mapping[str, Change]) -> dict[str, Change]:
    """Stored changes name their patches by digest. These hold the patches themselves."""
    result: dict[str, Change] = {}
    for path, change in files.items():
        result[path] = {"before": change["before"], "after": change["after"]}
        if text := digest.kept(state, change.get("patch")):
            result[path]["patch"] = text
    return result


def packed(state: State, files: Mapping[str, Change]) -> dict[str, Change]:
    return {
        path: {**change, "patch": digest.keep(state, change["patch"])} if "patch" in change else change
        for path, change in sorted(files.items())
    }
