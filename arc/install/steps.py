"""Install and uninstall. Either can be repeated, also after one that was cut short."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from arc.install import clients, folder
from arc.model.errors import ArcError


class Changes(TypedDict):
    """What was written or removed, and what was run. In a dry run, what would be."""

    folder: str
    files: list[str]
    commands: list[str]
    dry_run: bool


def install(client: str | None, to: Path | None, language: str | None, *, dry_run: bool) -> Changes:
    target, registrar = _target(client, to)
    _refuse_without_package()
    language = language or folder.installed_language(target)
    files = folder.contents(client, language)
    folder.refuse_to_overwrite(target, files)
    commands = clients.adding(registrar, target) if registrar else []
    if not dry_run:
        with _writing():
            folder.write(target, files, language)
        for command in commands:
            clients.run(command)
    return _changes(target, sorted(files), commands, dry_run)


def uninstall(client: str | None, to: Path | None, *, dry_run: bool) -> Changes:
    target, registrar = _target(client, to)
    files = folder.installed_files(target)
    commands = clients.removing(registrar) if registrar else []
    if not dry_run:
        for command in commands:
            clients.run(command)
        with _writing():
            folder.remove(target)
    return _changes(target, files, commands, dry_run)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Cannot change {error.filename or 'the plugin'}: {error.strerror}."
        raise ArcError("write_failed", message, "Mend that, and run this again.") from error


def _changes(target: Path, files: list[str], commands: list[list[str]], dry_run: bool) -> Changes:
    return {
        "folder": str(target),
        "files": files,
        "commands": [*map(shlex.join, commands)],
        "dry_run": dry_run,
    }


def _target(client: str | None, to: Path | None) -> tuple[Path, str | None]:
    """The plugin's folder, and the client that is to be told about it."""
    if to:
        return to.expanduser().resolve(), None
    assert client
    clients.executable(client)
    clients.refuse_unreadable_settings(client)
    return folder.default_folder(client), client


def _refuse_without_package() -> None:
    # A clone's launcher, or PYTHONPATH, can run Arc in a Python that a client would find empty.
    if subprocess.run([sys.executable, "-E", "-P", "-c", "import arc.hook"], capture_output=True).returncode:
        raise ArcError(
            "not_installed",
            f"Arc is not installed in {sys.executable}, so a client could not start it.",
            "In the clone, run `uv tool install .`, and then use that `arc`.",
        )
