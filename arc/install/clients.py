"""Each client's own plugin commands: how to add Arc, how to take it out, and how to ask where it is."""

import json
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arc.install.manifests import LAUNCHER, MARKETPLACE
from arc.model.errors import ArcError

PLUGIN = f"arc@{MARKETPLACE}"
_HOME_VARIABLES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "copilot": "COPILOT_HOME"}

_HOOKS_OFF = {  # patterns, because Gemini's settings may hold comments
    "claude": rb'"disableAllHooks"\s*:\s*true',
    "gemini": rb'"hooksConfig"\s*:\s*\{[^{}]*("enabled"\s*:\s*false|"disabled"\s*:\s*\[[^]]*"arc")',
}


@dataclass(frozen=True)
class Installed:
    folder: Path
    enabled: bool


def home(client: str) -> Path:
    if client == "gemini":
        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    return Path(os.environ.get(_HOME_VARIABLES[client]) or Path.home() / f".{client}")


def adding(client: str, folder: Path) -> list[list[str]]:
    """The commands that make the client load `folder`. An earlier install there keeps its settings."""
    if client == "gemini":
        found = find(client)
        if found and found.folder == folder:
            return []
        return [*_unlinking(found), ["gemini", "extensions", "link", str(folder), "--consent"]]
    install = [client, "plugin", "add" if client == "codex" else "install", PLUGIN]
    marketplace = _marketplace(client)
    # Each client has its own key for the source, and Copilot puts a label before it.
    if any(str(value).removeprefix("Local: ") == str(folder) for value in marketplace.values()):
        return [install, *([["claude", "plugin", "update", PLUGIN]] if client == "claude" else [])]
    other_route = removing(client) if marketplace else []
    return [*other_route, [client, "plugin", "marketplace", "add", str(folder)], install]


def removing(client: str) -> list[list[str]]:
    """The commands that undo as much of an install, by either route, as is there."""
    if client == "gemini":
        return _unlinking(find(client))
    plugin = [client, "plugin", "remove" if client == "codex" else "uninstall", PLUGIN]
    marketplace = [client, "plugin", "marketplace", "remove", MARKETPLACE]
    return [
        command for command, there in [(plugin, find(client)), (marketplace, _marketplace(client))] if there
    ]


def find(client: str) -> Installed | None:
    """The folder that the client loads Arc from."""
    if client == "gemini":
        if not (home(client) / "extensions/arc").exists():  # asking Gemini takes seconds
            return None
        rows = _ask(["gemini", "extensions", "list", "--output-format", "json"])
        return next(
            (Installed(Path(row["path"]), row["isActive"]) for row in rows if row["name"] == "arc"), None
        )
    listed = _ask([client, "plugin", "list", "--json"])
    for row in listed["installed"] if client == "codex" else listed:
        if client == "claude" and row["id"] == PLUGIN:
            return Installed(Path(row.get("readFromFolder") or row["installPath"]), row["enabled"])
        if client == "codex" and row["pluginId"] == PLUGIN:
            return Installed(
                home(client) / "plugins/cache" / MARKETPLACE / "arc" / row["version"], row["enabled"]
            )
        if client == "copilot" and (row["name"], row["marketplace"]) == ("arc", MARKETPLACE):
            copy = home(client) / "installed-plugins" / MARKETPLACE / "arc"
            return Installed(Path(row["installedFrom"]) if row["source"] == "live" else copy, row["enabled"])
    return None


def refuse_unreadable_settings(client: str) -> None:
    """Copilot would replace settings that it cannot parse, and drop comments; Claude Code would half install."""
    path = home(client) / "settings.json"
    if client in ("claude", "copilot") and path.is_file():
        try:
            json.loads(path.read_bytes().strip() or b"{}")
        except ValueError as error:
            raise ArcError(
                "bad_settings",
                f"{path} is not plain JSON ({error}), so {client} cannot change it without losing something.",
                "Mend it, take out any comments, and run this again. Nothing was changed.",
            ) from error


def settings_without_hooks(client: str, project: Path) -> list[Path]:
    """The settings files that turn Arc's hooks off. Codex has its own say; Copilot's switch spares plugins."""
    switch = _HOOKS_OFF.get(client)
    local = project / f".{client}"
    files = [home(client) / "settings.json", local / "settings.json", local / "settings.local.json"]
    return [path for path in files if switch and path.is_file() and re.search(switch, path.read_bytes())]


def executable(client: str) -> str:
    if found := shutil.which(client):
        return os.path.abspath(found)
    raise ArcError(
        "client_missing",
        f"There is no `{client}` command on PATH.",
        "Put that client on PATH. For one that has no command, use --to DIR.",
    )


def run(command: list[str]) -> str:
    # `link --consent` would mark the current folder as trusted for good. So it runs in Arc's own.
    linking = command[1:3] == ["extensions", "link"]
    try:
        done = subprocess.run(
            [executable(command[0]), *command[1:]],
            cwd=command[3] if linking else None,
            env=os.environ | {"GEMINI_CLI_TRUST_WORKSPACE": "true"} if linking else None,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
        )
    except subprocess.TimeoutExpired as error:
        raise ArcError("client_failed", str(error), "Run it yourself to see what it waits for.") from error
    if done.returncode:
        raise _failure(command, done.stderr or done.stdout)
    return done.stdout or done.stderr


def _ask(command: list[str]) -> Any:
    answer = run(command)
    # Gemini answers on standard error, among its warnings.
    start = re.search(r"(?m)^(\[\]?|\{)\s*$", answer)
    try:
        return json.JSONDecoder().raw_decode(answer, start.start() if start else 0)[0]
    except ValueError as error:
        raise _failure(command, f"Its answer is not JSON: {answer[:200]}") from error


def _failure(command: list[str], complaint: str) -> ArcError:
    return ArcError(
        "client_failed",
        f"`{shlex.join(command)}` failed:\n{complaint.strip()}",
        f"Mend what it reports, or update {command[0]}, and run this again.",
    )


def _marketplace(client: str) -> dict[str, object]:
    listed = _ask([client, "plugin", "marketplace", "list", "--json"])
    rows = listed["marketplaces"] if client == "codex" else listed
    return next((row for row in rows if row["name"] == MARKETPLACE), {})


def _unlinking(found: Installed | None) -> list[list[str]]:
    if found and not (found.folder / LAUNCHER).is_file():
        raise ArcError(
            "name_taken",
            f"Another Gemini extension is named arc: {found.folder}.",
            "To replace it, first run: gemini extensions uninstall arc",
        )
    return [["gemini", "extensions", "uninstall", "arc"]] if found else []
