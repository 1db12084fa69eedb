"""Finds what would otherwise fail in silence."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

import yaml

from arc import __version__
from arc.api import Project
from arc.clients import CLIENTS, named
from arc.clients.base import Client, Installed
from arc.clients.plugin import hook_words
from arc.clients.program import Program
from arc.install import inventory, probes
from arc.model.errors import ArcError
from arc.storage import bundle


class Finding(TypedDict):
    subject: str
    check: str
    text: str
    fix: str | None
    """None when all is well."""


class Report(TypedDict):
    findings: list[Finding]
    parts: list[inventory.Part]


def examine(project: Path, client: str | None, folder: Path | None) -> Report:
    """One plugin folder, one client, or every client that has Arc; and the project's store."""
    project = Path(Project(project).root)
    report = Report(findings=list(_store(project)), parts=[])
    if folder:
        _Plugin(client, folder.resolve(), project).examine(report)
    else:
        _examine_clients(report, client, project)
    if not report["parts"]:  # no plugin works, so describe the package
        tools = {}
        with suppress(probes.ProbeFailed):
            tools = probes.list_tools([sys.executable, "-P", "-m", "arc", "mcp"], project)
        report["parts"] = inventory.parts(Path(bundle.ROOT), named(client), tools)
    return report


def _finding(subject: str, check: str, text: str, fix: str | None = None) -> Finding:
    return Finding(subject=subject, check=check, text=text, fix=fix)


def _examine_clients(report: Report, client: str | None, project: Path) -> None:
    findings = report["findings"]
    in_use = [name for name in CLIENTS if shutil.which(name) and Path(named(name).home()).is_dir()]
    for name in [client] if client else in_use:
        try:
            if installed := named(name).find(Program(name)):
                findings += _switches(named(name), installed, project)
                _Plugin(name, Path(installed.folder), project).examine(report)
        except ArcError as error:
            findings.append(_finding(name, "installed", error.message, error.hint))
    if not any(finding["subject"] in CLIENTS for finding in findings):
        missing = f"Arc is not installed in {client}." if client else "No client on PATH has Arc."
        fix = f"Run `arc install {client or 'CLIENT'}`, or name a plugin's folder with --folder."
        findings.append(_finding(client or "clients", "installed", missing, fix))


def _store(project: Path) -> Iterator[Finding]:
    if not (project / ".arc").is_dir():
        yield _finding("project", "store", f"{project} has no tasks yet.")
        return
    overview = Project(project).status(all=True)
    for problem in overview["problems"]:
        yield _finding("project", "store", problem["message"], problem["hint"])
    if not overview["problems"]:
        yield _finding("project", "store", f"Every task in {project} can be read ({len(overview['tasks'])}).")


def _switches(client: Client, installed: Installed, project: Path) -> Iterator[Finding]:
    name = client.name
    if not installed.enabled:
        fix = f"Turn it on in {name}'s {client.plugins_menu}."
        yield _finding(name, "installed", "The plugin is turned off.", fix)
        return
    yield _finding(name, "installed", f"Loads {installed.folder}.")
    local = project / f".{name}"
    for path in (
        Path(client.home(), "settings.json"),
        local / "settings.json",
        local / "settings.local.json",
    ):
        if client.hooks_off and path.is_file() and re.search(client.hooks_off, path.read_bytes()):
            yield _finding(name, "hook", f"{path} turns Arc's hooks off.", "Take that setting out.")
    if not client.how_to_trust:
        return
    if client.trusts_hooks(Program(name)):
        yield _finding(name, "trust", "It trusts the hooks.")
    else:
        text = "It skips the hooks: they are untrusted or turned off."
        yield _finding(name, "trust", text, client.how_to_trust)


class _Plugin:
    """A plugin's folder, as `client` reads it; or with none, as any Agent Plugins client does."""

    def __init__(self, client: str | None, folder: Path, project: Path) -> None:
        self.client, self.folder, self.project = client, folder, project
        self.layout = named(client)
        self.subject = client or "folder"
        self.tools: dict[str, tuple[int, str]] = {}
        self.reinstall = f"Run `arc install {client or '--to DIR'}`."

    def examine(self, report: Report) -> None:
        checks = {
            "version": self._version,
            "server": self._server,
            "hook": self._hook,
            "skills": self._skills,
        }
        for name, check in checks.items():
            try:
                report["findings"] += check()
            except probes.ProbeFailed as error:
                report["findings"].append(_finding(self.subject, name, str(error).strip(), self.reinstall))
            except (OSError, LookupError, TypeError) as error:
                text = f"Cannot find the {name} in {self.folder}: {error}"
                report["findings"].append(_finding(self.subject, name, text, self.reinstall))
        if self.tools and not report["parts"]:
            with suppress(ValueError, LookupError, TypeError, yaml.YAMLError):
                report["parts"] = inventory.parts(self.folder, self.layout, self.tools)

    def _version(self) -> Iterator[Finding]:
        version = self._read(self.layout.manifest)["version"]
        if version != __version__:
            raise probes.ProbeFailed(f"The plugin is version {version}, and the package {__version__}.")
        yield _finding(self.subject, "version", f"The plugin and the package are both {version}.")

    def _server(self) -> Iterator[Finding]:
        server = self._read(self.layout.servers)["mcpServers"]["arc"]
        command = [self._expanded(word) for word in (server["command"], *server["args"])]
        self.tools = probes.list_tools(command, self.folder)
        yield _finding(self.subject, "server", f"The server answers, with {len(self.tools)} tools.")

    def _hook(self) -> Iterator[Finding]:
        if self.client:
            hook = self._read(self.layout.hooks)["hooks"][self.layout.before_tool][0]["hooks"][0]
            probes.deny_trial_edit([*map(self._expanded, hook_words(hook))], self.client)
            yield _finding(self.subject, "hook", "The hook denies a trial edit.")

    def _skills(self) -> Iterator[Finding]:
        ours = sorted(path.parent.name for path in Path(bundle.ROOT).glob("skills/*/SKILL.md"))
        if missing := [name for name in ours if not (self.folder / "skills" / name / "SKILL.md").is_file()]:
            raise probes.ProbeFailed(f"The plugin lacks the skill {missing[0]}.")
        rivals = [path for path in self._other_skills() if self._hides_ours(path, ours)]
        for path in rivals:
            yield _finding(
                self.subject, "skills", f"{path.parent} hides a skill of Arc's.", "Move or rename it."
            )
        if not rivals:
            yield _finding(
                self.subject, "skills", f"All {len(ours)} skills are there, and nothing hides them."
            )

    def _other_skills(self) -> list[Path]:
        homes = [base / name for base in (Path.home(), self.project) for name in self.layout.skill_homes]
        homes += [Path(self.layout.home())] if self.client else []
        return sorted({path for home in homes for path in home.glob("skills/*/SKILL.md") if path.is_file()})

    def _hides_ours(self, path: Path, ours: list[str]) -> bool:
        same_name = path.parent.name in ours and not self.layout.prefixes_skills
        return same_name or bool(re.search(rb"(?m)^description:[\s\"'>|-]*\[Arc\]", path.read_bytes()))

    def _expanded(self, text: str) -> str:
        expanded = text.replace(self.layout.root, self.folder.as_posix()) if self.client else text
        if placeholder := re.search(r"\$\{\w+\}", expanded):
            who = f"{self.client} does not" if self.client else "Some clients, such as Cursor, do not"
            raise probes.ProbeFailed(f"{who} expand the placeholder {placeholder[0]}.")
        return expanded

    def _read(self, name: str) -> Any:
        try:
            return json.loads((self.folder / name).read_bytes())
        except (OSError, ValueError) as error:
            raise probes.ProbeFailed(f"{self.folder / name} is missing or damaged.") from error
