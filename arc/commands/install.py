"""`install` and `uninstall`. Either can be repeated, also after one that was cut short.

The plugin's folder remembers its files, and no others are touched.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Literal, TypedDict

import typer

from arc.clients import Client, named
from arc.clients.plugin import LAUNCHER, Plugin
from arc.clients.program import Program, Step
from arc.commands import Line, reply
from arc.commands.arguments import CLIENT_NAMES, ClientArgument
from arc.rules.errors import ArcError
from arc.store import BUNDLE

RECEIPT = ".arc-installed"  # the language, then a line to each file: its name, a tab and its digest
SKILL_DESCRIPTIONS: dict[str, dict[str, str]] = {
    "en": {},
    "ko": {
        "plan": "[Arc] 기능 추가나 버그 수정처럼 코드보다 생각이 먼저 필요할 때 사용",
        "impl": "[Arc] 계획이 승인되었거나 하던 작업을 이어갈 때 사용",
        "verify": "[Arc] 구현이 승인되어 검토가 필요할 때 사용",
        "docs": "[Arc] 검증이 끝나 문서를 고칠 차례일 때 사용",
        "do": "[Arc] 파일 몇 개만 고치는 작고 분명한 변경에 사용",
    },
}
To = Annotated[
    Path | None,
    typer.Option(metavar="DIR", file_okay=False, help="Only the plugin's folder; no client is run."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")]


class Changes(TypedDict):
    """What was written or removed, and what was run. In a dry run, what would be."""

    folder: str
    files: list[str]
    commands: list[str]
    kept: list[str]
    """Where each of Arc's files that the user had edited is now."""
    dry_run: bool


def command(
    client: ClientArgument = None,
    to: To = None,
    language: Annotated[
        Literal["en", "ko"] | None,
        typer.Option(help="Of the skills' descriptions. By default, as before, or en."),
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Put Arc into an agent client. Run it again after an upgrade.

    Example: arc install claude
    """
    changes = install(client, to, language, dry_run=dry_run)
    then = "Point your client at that folder." if to else named(client).first_step
    reply(changes, lambda _: _lines(changes, "write", "Wrote", then))


def uninstall_command(client: ClientArgument = None, to: To = None, dry_run: DryRun = False) -> None:
    """Take Arc out of an agent client. Your projects' .arc/ folders stay.

    Example: arc uninstall claude
    """
    changes = uninstall(client, to, dry_run=dry_run)
    then = (
        "Arc is uninstalled." if changes["files"] or changes["commands"] else "Arc was not installed there."
    )
    reply(changes, lambda _: _lines(changes, "remove", "Removed", then))


def install(client: str | None, to: Path | None, language: str | None, *, dry_run: bool) -> Changes:
    folder, program = _target(client, to)
    _refuse_without_package()
    language = language or next((line for line in _receipt(folder)[:1] if line in SKILL_DESCRIPTIONS), "en")
    files = _contents(client, language)
    _refuse_to_overwrite(folder, files)
    steps = named(client).adding(program, str(folder)) if program else []
    kept = _edited(folder)
    if not dry_run:
        with _writing():
            _remove_folder(folder, kept)
            _write_folder(folder, files, language)
            for _, take in steps:
                take()
    return _changes(folder, sorted(files), steps, kept, dry_run)


def uninstall(client: str | None, to: Path | None, *, dry_run: bool) -> Changes:
    folder, program = _target(client, to)
    files, kept = list(_digests(folder)), _edited(folder)
    steps = named(client).removing(program) if program else []
    if not dry_run:
        with _writing():
            for _, take in steps:
                take()
            _remove_folder(folder, kept)
    return _changes(folder, files, steps, kept, dry_run)


def _changes(
    folder: Path, files: list[str], steps: list[Step], kept: dict[str, str], dry_run: bool
) -> Changes:
    commands = [line for line, _ in steps]
    return Changes(folder=str(folder), files=files, commands=commands, kept=[*kept.values()], dry_run=dry_run)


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
    if not client:
        raise typer.BadParameter(f"name a client ({CLIENT_NAMES}), or a folder with --to")
    program = Program(client)
    _refuse_unreadable_settings(named(client))
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return (data / "arc-workflow" / client).resolve(), program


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


def generate(clients: Iterable[Client], python: str | None) -> dict[str, str]:
    agents = {path.stem: path.read_text("utf-8") for path in Path(BUNDLE).glob("agents/*.md")}
    plugin = Plugin(python, agents)
    for client in clients:
        client.add_files(plugin)
    return plugin.contents()


def _contents(client: str | None, language: str) -> dict[str, bytes]:
    root = Path(BUNDLE)
    sources = [path for part in ("skills", "agents") for path in (root / part).rglob("*") if path.is_file()]
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in sources}
    for skill, description in SKILL_DESCRIPTIONS[language].items():
        name = f"skills/{skill}/SKILL.md"
        line = f"description: {json.dumps(description, ensure_ascii=False)}".encode()
        files[name] = re.sub(rb"(?m)^description:[^\r\n]*", line, files[name], count=1)
    generated = generate([named(client)], Path(sys.executable).as_posix())
    return files | {name: text.encode() for name, text in generated.items()}


def _edited(folder: Path) -> dict[str, str]:
    """Each of Arc's files that has changed since the install, and a free name to keep it under."""
    edited = {}
    for name, digest in _digests(folder).items():
        if (folder / name).is_file() and hashlib.sha256((folder / name).read_bytes()).hexdigest() != digest:
            names = (f"{name}.edited-{number}" for number in count(1))
            edited[name] = next(kept for kept in names if not os.path.lexists(folder / kept))
    return edited


def _refuse_to_overwrite(folder: Path, files: dict[str, bytes]) -> None:
    ours = _digests(folder)
    foreign = [name for name in sorted(files) if name not in ours and os.path.lexists(folder / name)]
    foreign += [str(up) for name in files for up in Path(name).parents if (folder / up).is_file()]
    if foreign:
        raise ArcError(
            "folder_in_use",
            f"{folder / foreign[0]} exists, and `arc install` did not write it.",
            "Move it away, or install into a folder of Arc's own with --to.",
        )


def _write_folder(folder: Path, files: dict[str, bytes], language: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # The receipt goes first, so that an install that is cut short can be repeated or undone.
    lines = [f"{name}\t{hashlib.sha256(files[name]).hexdigest()}" for name in sorted(files)]
    (folder / RECEIPT).write_text("".join(f"{line}\n" for line in [language, *lines]), encoding="utf-8")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / LAUNCHER).chmod(0o755)


def _remove_folder(folder: Path, edited: dict[str, str]) -> None:
    for name, kept in edited.items():
        (folder / name).rename(folder / kept)
    for name in [*_digests(folder), RECEIPT]:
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


def _lines(changes: Changes, verb: str, done: str, then: str) -> Iterator[Line]:
    dry_run, files = changes["dry_run"], changes["files"]
    if files:
        yield f"{f'Would {verb}' if dry_run else done} {len(files)} files in {changes['folder']}"
        yield from (("quiet", f"  {name}") for name in files if dry_run)
    for name in changes["kept"]:
        edited = name.rpartition(".")[0]
        yield (
            "warn",
            f"You had edited {edited}. Your version {'would be' if dry_run else 'is'} kept as {name}.",
        )
    for command in changes["commands"]:
        yield f"{'Would run' if dry_run else 'Ran'}: {command}"
    yield ("warn", "Nothing was changed.") if dry_run else ("good", then)
