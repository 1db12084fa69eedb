"""The changed files as a submission or a decision saw them. A snapshot is one git pack, whole in itself."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from arc.changes import private
from arc.changes.git import Git
from arc.model import limits
from arc.storage.files import Files
from arc.storage.store import LOCAL

FOLDER = f"{LOCAL}/snapshots"
MOST = 100
TOTAL_BYTES = 64 * 2**20
_BLOB = re.compile(r"(?:100644|100755|120000) ([0-9a-f]{40}|[0-9a-f]{64})")

Version = tuple[str, str | None]
"""A path, and one content of it."""


def blob_id(content: str | None) -> str | None:
    """A state comes with a clone, so git is handed nothing from it but a blob's id."""
    match = _BLOB.fullmatch(content or "")
    return match[1] if match else None


def blob_ids(versions: Iterable[Version]) -> set[str]:
    return {id for _, content in versions if (id := blob_id(content))}


def fitting(sizes: dict[str, int]) -> list[str]:
    """Those that one snapshot has room for, the smallest first."""
    room, result = TOTAL_BYTES, []
    for name in sorted(sizes, key=lambda name: (sizes[name], name)):
        room -= sizes[name]
        if room < 0 or sizes[name] > limits.PATCHED_FILE_BYTES:
            break
        result.append(name)
    return result


def keep(git: Git, task_id: str, ids: Iterable[str]) -> None:
    """The same files give the same pack, so a decision on what was submitted takes no more room."""
    if kept := fitting(git.sizes(ids)):
        packs = Files(git.root).locate_own(f"{FOLDER}/pack")
        os.makedirs(packs, exist_ok=True)
        options = ("--quiet", "--window=0", "--no-reuse-object")
        name = git.text("pack-objects", *options, f"{packs}/{task_id}", stdin="\n".join(kept) + "\n")
        os.utime(f"{packs}/{task_id}-{name}.pack")


def prune(root: str, taken_up: Collection[str]) -> None:
    """Remove the oldest snapshots beyond the limits, first those of tasks that are not taken up here."""
    private.remove_abandoned(root)
    folder = Files(root).locate_own(f"{FOLDER}/pack")
    packs = [entry for entry in os.scandir(folder) if entry.name.endswith(".pack")]
    packs.sort(key=lambda pack: (pack.name.rpartition("-")[0] in taken_up, pack.stat().st_mtime_ns))
    used = 0
    for number, pack in enumerate(reversed(packs)):
        used += pack.stat().st_size
        if number >= MOST or (number and used > TOTAL_BYTES):
            for suffix in (".idx", ".rev", ".pack"):  # a reader finds a pack by its index
                with suppress(FileNotFoundError):
                    private.remove_file(pack.path.removesuffix(".pack") + suffix)
