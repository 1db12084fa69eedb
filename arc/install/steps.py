"""Install and uninstall. Either can be repeated, also after one that was cut short."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from arc.clients import named
from arc.clients.base import Client, Step
from arc.clients.program import Program
from arc.install import folder
from arc.model.errors import ArcError


class Changes(TypedDict):
    """What was written or removed, and what was run. In a dry run, what would be."""

    folder: str
    files: list[str]
    commands: list[str]
    kept: list[str]
    """Where each of Arc's files that the user had edited is now."""
    dry_run: bool


def install(client: str | None, to: Path | None, language: str | None, *, dry_run: bool) -> Changes:
    target, program = _target(client, to)
    _refuse_without_package()
    language = language or folder.installed_language(target)
    files = folder.contents(client, language)
    folder.refuse_to_overwrite(target, files)
    steps = named(client).adding(program, str(target)) if program else []
    edited = folder.edited_files(target)
    if not dry_run:
        with _writing():
            folder.remove(target, edited)
            folder.write(target, files, language)
            _take(steps)
    return _changes(target, sorted(files), steps, edited, dry_run)


def uninstall(client: str | None, to: Path | None, *, dry_run: bool) -> Changes:
    target, program = _target(client, to)
    files, edited = folder.installed_files(target), folder.edited_files(target)
    steps = named(client).removing(program) if program else []
    if not dry_run:
        with _writing():
            _take(steps)
            folder.remove(target, edited)
    return _changes(target, files, steps, edited, dry_run)


def _take(steps: list[Step]) -> None:
    for _, take in steps:
        take()


def _changes(
    target: Path, files: list[str], steps: list[Step], kept: dict[str, str], dry_run: bool
) -> Changes:
    commands = [line for line, _ in steps]
    return Changes(folder=str(target), files=files, commands=commands, kept=[*kept.values()], dry_run=dry_run)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Cannot change {error.filename or 'the plugin'}: {error.strerror}."
        raise ArcError("write_failed", message, "Mend that, and run this again.") from error


def _target(client: str | None, to: Path | None) -> tuple[Path, Program | None]:
    """The plugin's folder, and the client that is to be told about it."""
    if to:
        return to.expanduser().resolve(), None
    assert client
    program = Program(client)
    _refuse_unreadable_settings(named(client))
    return folder.default_folder(client), program


def _refuse_unreadable_settings(client: Client) -> None:
    path = Path(client.home(), "settings.json")
    if client.needs_plain_settings and path.is_file():
        try:
            json.loads(path.read_bytes().strip() or b"{}")
        except ValueError as error:
            raise ArcError(
                "bad_settings",
                f"{path} is not plain JSON ({error}), so {client.name} cannot change it without losing something.",
                "Mend it, take out any comments, and run this again. Nothing was changed.",
            ) from error


def _refuse_without_package() -> None:
    # A clone's launcher, or PYTHONPATH, can run Arc in a Python that a client would find empty.
    if subprocess.run([sys.executable, "-E", "-P", "-c", "import arc.hook"], capture_output=True).returncode:
        raise ArcError(
            "not_installed",
            f"Arc is not installed in {sys.executable}, so a client could not start it.",
            "In the clone, run `uv tool install .`, and then use that `arc`.",
        )
