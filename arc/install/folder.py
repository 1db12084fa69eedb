"""A plugin folder that runs this installation of Arc. It remembers its files, and touches no others."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from arc.clients import named
from arc.clients.base import LAUNCHER, Client
from arc.clients.plugin import Plugin
from arc.install.languages import SKILL_DESCRIPTIONS
from arc.model.errors import ArcError
from arc.storage import bundle

RECEIPT = ".arc-installed"  # the language, then a line to each file: its name, a tab and its digest
_SECONDS_TO_INSTALL = 10


def default_folder(client: str) -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return (data / "arc-workflow" / client).resolve()


def generate(clients: Iterable[Client], python: str | None) -> dict[str, str]:
    agents = {path.stem: path.read_text("utf-8") for path in Path(bundle.ROOT).glob("agents/*.md")}
    plugin = Plugin(python, agents)
    for client in clients:
        client.add_files(plugin)
    return plugin.contents()


def contents(client: str | None, language: str) -> dict[str, bytes]:
    root = Path(bundle.ROOT)
    sources = [path for part in ("skills", "agents") for path in (root / part).rglob("*") if path.is_file()]
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in sources}
    for skill, description in SKILL_DESCRIPTIONS[language].items():
        name = f"skills/{skill}/SKILL.md"
        line = f"description: {json.dumps(description, ensure_ascii=False)}".encode()
        files[name] = re.sub(rb"(?m)^description:[^\r\n]*", line, files[name], count=1)
    generated = generate([named(client)], Path(sys.executable).as_posix())
    return files | {name: text.encode() for name, text in generated.items()}


def installed_files(folder: Path) -> list[str]:
    return list(_digests(folder))


def edited_files(folder: Path) -> dict[str, str]:
    """Each of Arc's files that has changed since the install, and a free name to keep it under."""
    edited = {}
    for name, digest in _digests(folder).items():
        if (folder / name).is_file() and _is_edited(folder / name, digest, folder / RECEIPT):
            names = (f"{name}.edited-{number}" for number in count(1))
            edited[name] = next(kept for kept in names if not os.path.lexists(folder / kept))
    return edited


def _is_edited(path: Path, digest: str, receipt: Path) -> bool:
    if not digest:  # the first release kept none
        return path.stat().st_mtime > receipt.stat().st_mtime + _SECONDS_TO_INSTALL
    return hashlib.sha256(path.read_bytes()).hexdigest() != digest


def installed_language(folder: Path) -> str:
    """So that an upgrade keeps it."""
    return next((language for language in _receipt(folder)[:1] if language in SKILL_DESCRIPTIONS), "en")


def refuse_to_overwrite(folder: Path, files: dict[str, bytes]) -> None:
    ours = installed_files(folder)
    foreign = [name for name in sorted(files) if name not in ours and os.path.lexists(folder / name)]
    foreign += [str(up) for name in files for up in Path(name).parents if (folder / up).is_file()]
    if foreign:
        raise ArcError(
            "folder_in_use",
            f"{folder / foreign[0]} exists, and `arc install` did not write it.",
            "Move it away, or install into a folder of Arc's own with --to.",
        )


def write(folder: Path, files: dict[str, bytes], language: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # The receipt goes first, so that an install that is cut short can be repeated or undone.
    lines = [f"{name}\t{hashlib.sha256(files[name]).hexdigest()}" for name in sorted(files)]
    (folder / RECEIPT).write_text("".join(f"{line}\n" for line in [language, *lines]), encoding="utf-8")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / LAUNCHER).chmod(0o755)


def remove(folder: Path, edited: dict[str, str]) -> None:
    for name, kept in edited.items():
        (folder / name).rename(folder / kept)
    for name in [*installed_files(folder), RECEIPT]:
        (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents:
            with suppress(OSError):  # a folder that still holds something stays
                (folder / parent).rmdir()


def _digests(folder: Path) -> dict[str, str]:
    lines = [line.partition("\t") for line in _receipt(folder)[1:]]
    return {
        name: digest for name, _, digest in lines if folder.resolve() in (folder / name).resolve().parents
    }


def _receipt(folder: Path) -> list[str]:
    path = folder / RECEIPT
    return path.read_text("utf-8", "replace").splitlines() if path.is_file() else []
