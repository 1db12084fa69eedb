"""`doctor`: tries the real parts, and finds what would otherwise fail in silence."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypedDict

import typer
import yaml

from arc import __version__
from arc.clients import CLIENTS, named
from arc.clients.base import Client, Installed
from arc.clients.plugin import hook_words
from arc.clients.program import Program
from arc.commands import Line, Options, project_store, reply
from arc.commands.arguments import ClientArgument
from arc.commands.new import new
from arc.commands.status import status
from arc.rules.errors import ArcError
from arc.store import BUNDLE, Store


def command(
    client: ClientArgument = None,
    plugin: Annotated[
        Path | None,
        typer.Option(
            "--folder",
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="Check this plugin folder; ask no client.",
        ),
    ] = None,
) -> None:
    """Try out the install, and list what Arc puts into the model's context.

    Example: arc doctor codex
    """

    report = examine(Path.cwd(), client, plugin)
    faults = [finding for finding in report["findings"] if finding["fix"]]
    if not faults or not Options.json:
        reply(report, _lines)
    if faults and Options.json:
        message = "\n".join(f"{fault['subject']}: {fault['text']}" for fault in faults)
        raise ArcError("unhealthy", message, "\n".join(dict.fromkeys(str(f["fix"]) for f in faults)))
    raise typer.Exit(1 if faults else 0)


def _lines(report: "Report") -> Iterator[Line]:
    yield ("heading", "What Arc puts into the model's context, in bytes")
    yield ("quiet", f"  {'':26}{'always':>7}{'on use':>8}")
    for part in report["parts"]:
        on_use = "varies" if part["on_use"] is None else part["on_use"]
        yield [
            f"  {part['kind']:6}{part['name']:20}{part['always']:7}{on_use:>8}  ",
            ("quiet", part["purpose"]),
        ]
    yield f"  {'in all':26}{sum(part['always'] for part in report['parts']):7}"
    subject = None
    for finding in report["findings"]:
        if finding["subject"] != subject:
            subject = finding["subject"]
            yield ""
            yield ("heading", subject)
        yield [("bad", "  ✗ ") if finding["fix"] else ("good", "  ✓ "), finding["text"]]
        if finding["fix"]:
            yield ("warn", f"    Fix: {finding['fix']}")


class Part(TypedDict):
    kind: str
    name: str
    always: int
    """Bytes in every session."""
    on_use: int | None
    """Bytes when the part is used. None where that depends on the task."""
    purpose: str


_HOOKS = {
    "judge": (None, "Denies edits outside the plan, and a person's commands."),
    "note": (400, "Names the active task and its next action."),
    "typed": (None, "Obeys a typed /arc:approve, reject, pause or drop."),
    "gate": (0, "Shows you what waits at the gate."),
}


def _parts(folder: Path, client: Client, tools: dict[str, tuple[int, str]]) -> list[Part]:
    found = [_prompt("skill", path) for path in sorted(folder.glob("skills/*/SKILL.md"))]
    found += [_prompt("agent", path) for path in sorted(folder.glob("agents/*.md"))]
    for event, jobs in client.events.items():
        found += [_part("hook", event, 0, *_HOOKS[job]) for job in jobs]
    return found + [_part("tool", name, size, None, purpose) for name, (size, purpose) in tools.items()]


def _prompt(kind: str, path: Path) -> Part:
    _, frontmatter, body = path.read_text("utf-8").split("---\n", 2)
    fields = yaml.safe_load(frontmatter)
    name, description = fields["name"], fields["description"]
    return _part(kind, name, len(f"{name}{description}".encode()), len(body.encode()), description)


def _part(kind: str, name: str, always: int, on_use: int | None, purpose: str) -> Part:
    return Part(kind=kind, name=name, always=always, on_use=on_use, purpose=purpose)


class Finding(TypedDict):
    subject: str
    check: str
    text: str
    fix: str | None
    """None when all is well."""


class Report(TypedDict):
    findings: list[Finding]
    parts: list[Part]


def examine(project: Path, client: str | None, folder: Path | None) -> Report:
    """One plugin folder, one client, or every client that has Arc; and the project's store."""
    project = Path(Store.find(str(project)).root)
    report = Report(findings=list(_store(project)), parts=[])
    if folder:
        _Plugin(client, folder.resolve(), project).examine(report)
    else:
        _examine_clients(report, client, project)
    if not report["parts"]:  # no plugin works, so describe the package
        tools = {}
        with suppress(ProbeFailed):
            tools = list_tools([sys.executable, "-P", "-m", "arc", "mcp"], project)
        report["parts"] = _parts(Path(BUNDLE), named(client), tools)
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
    overview = status(project_store(str(project)), None, None, closed_too=True)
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
            except ProbeFailed as error:
                report["findings"].append(_finding(self.subject, name, str(error).strip(), self.reinstall))
            except (OSError, LookupError, TypeError) as error:
                text = f"Cannot find the {name} in {self.folder}: {error}"
                report["findings"].append(_finding(self.subject, name, text, self.reinstall))
        if self.tools and not report["parts"]:
            with suppress(ValueError, LookupError, TypeError, yaml.YAMLError):
                report["parts"] = _parts(self.folder, self.layout, self.tools)

    def _version(self) -> Iterator[Finding]:
        version = self._read(self.layout.manifest)["version"]
        if version != __version__:
            raise ProbeFailed(f"The plugin is version {version}, and the package {__version__}.")
        yield _finding(self.subject, "version", f"The plugin and the package are both {version}.")

    def _server(self) -> Iterator[Finding]:
        server = self._read(self.layout.servers)["mcpServers"]["arc"]
        command = [self._expanded(word) for word in (server["command"], *server["args"])]
        self.tools = list_tools(command, self.folder)
        yield _finding(self.subject, "server", f"The server answers, with {len(self.tools)} tools.")

    def _hook(self) -> Iterator[Finding]:
        if self.client:
            hook = self._read(self.layout.hooks)["hooks"][self.layout.before_tool][0]["hooks"][0]
            deny_trial_edit([*map(self._expanded, hook_words(hook))], self.client)
            yield _finding(self.subject, "hook", "The hook denies a trial edit.")

    def _skills(self) -> Iterator[Finding]:
        ours = sorted(path.parent.name for path in Path(BUNDLE).glob("skills/*/SKILL.md"))
        if missing := [name for name in ours if not (self.folder / "skills" / name / "SKILL.md").is_file()]:
            raise ProbeFailed(f"The plugin lacks the skill {missing[0]}.")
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
            raise ProbeFailed(f"{who} expand the placeholder {placeholder[0]}.")
        return expanded

    def _read(self, name: str) -> Any:
        try:
            return json.loads((self.folder / name).read_bytes())
        except (OSError, ValueError) as error:
            raise ProbeFailed(f"{self.folder / name} is missing or damaged.") from error


PATIENCE_SECONDS = 60  # a first start from a clone installs the dependencies


class ProbeFailed(Exception):
    pass


def list_tools(command: list[str], folder: Path) -> dict[str, tuple[int, str]]:
    """The size in bytes, and the description, of each tool that the server offers after a real handshake."""
    # Late, as `arc --help` loads this file.
    import anyio
    from mcp import Client as McpClient
    from mcp import StdioServerParameters
    from mcp.client.stdio import stdio_client

    program = str(folder / command[0]) if command[0].startswith("./") else command[0]
    server = StdioServerParameters(command=program, args=command[1:], cwd=folder, env=dict(os.environ))

    async def ask() -> dict[str, tuple[int, str]]:
        with anyio.fail_after(PATIENCE_SECONDS):
            async with McpClient(stdio_client(server, errlog=complaints)) as client:
                tools = (await client.list_tools()).tools
        sizes = [len(tool.model_dump_json(by_alias=True, exclude_none=True).encode()) for tool in tools]
        return {tool.name: (size, tool.description or "") for tool, size in zip(tools, sizes, strict=True)}

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as complaints:
        try:
            return anyio.run(ask)
        except Exception as error:  # the SDK raises many kinds, and groups of them
            complaints.seek(0)
            cause = _last_line(complaints.read()) or (str(error) if isinstance(error, OSError) else "")
            raise ProbeFailed(f"The server does not answer a handshake. {cause}") from error


def deny_trial_edit(command: list[str], client: str) -> None:
    """Starts a task in a scratch project, and has the hook judge an edit that nobody approved."""
    with tempfile.TemporaryDirectory() as project:
        Path(project, ".arc").mkdir()  # or the task could land in a project above the temporary folder
        new(Store.find(project), "Trial", "feature", None)
        payload = {
            "hook_event_name": named(client).before_tool,
            "cwd": project,
            "tool_name": named(client).edit_tools[0],
            "tool_input": {"file_path": "trial.py"},
        }
        try:
            done = subprocess.run(
                command,
                cwd=project,
                input=json.dumps(payload),
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=PATIENCE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ProbeFailed(f"The hook does not answer. {error}") from error
    if done.returncode or '"deny"' not in done.stdout or "trial.py" not in done.stdout:
        raise ProbeFailed(f"The hook does not deny a trial edit. {_last_line(done.stderr)}")


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
