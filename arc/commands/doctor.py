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
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, TypedDict

import typer
import yaml

from arc import __version__
from arc.clients import CLIENTS, Client, Installed, named
from arc.clients.plugin import hook_words
from arc.clients.program import Program
from arc.commands import Line, Options, project_store, reply
from arc.commands.arguments import ClientArgument
from arc.commands.new import new
from arc.commands.status import status
from arc.rules.errors import ArcError
from arc.store import BUNDLE, Store

PATIENCE_SECONDS = 60  # a first start from a clone installs the dependencies
_HOOKS = {
    "judge": (None, "Denies edits outside the plan, and a person's commands."),
    "note": (400, "Names the active task and its next action."),
    "hear": (0, "Keeps your request, and lets the agent stop when you speak."),
    "stop": (None, "Sends the agent on under a grant, and wakes it when you decide."),
    "end": (0, "Ends the wait for your decision."),
    "typed": (None, "Obeys a typed /arc:approve, reject, pause or drop."),
    "gate": (0, "Shows you what waits at the gate."),
}
_FOLDER = typer.Option(
    metavar="DIR", exists=True, file_okay=False, help="Check this plugin folder; ask no client."
)
Outcome = tuple[str, str, str | None]
"""The name of a check, what it found, and the fix: None when all is well."""


class Finding(TypedDict):
    subject: str
    check: str
    text: str
    fix: str | None


class Part(TypedDict):
    """Its bytes in every session, and when it is used: None where that depends on the task."""

    kind: str
    name: str
    always: int
    on_use: int | None
    purpose: str


class Report(TypedDict):
    findings: list[Finding]
    parts: list[Part]


class ProbeFailed(Exception):
    pass


def command(client: ClientArgument = None, folder: Annotated[Path | None, _FOLDER] = None) -> None:
    """Try out the install, and list what Arc puts into the model's context.

    Example: arc doctor codex
    """
    report = examine(Path.cwd(), client, folder)
    faults = [finding for finding in report["findings"] if finding["fix"]]
    if faults and Options.json:
        message = "\n".join(f"{fault['subject']}: {fault['text']}" for fault in faults)
        raise ArcError("unhealthy", message, "\n".join(dict.fromkeys(str(f["fix"]) for f in faults)))
    reply(report, _lines)
    raise typer.Exit(1 if faults else 0)


def examine(project: Path, client: str | None, folder: Path | None) -> Report:
    """One plugin folder, one client, or every client that has Arc; and the project's store."""
    project = Path(Store.find(str(project)).root)
    report = Report(findings=[], parts=[])
    in_use = [name for name in CLIENTS if shutil.which(name) and Path(named(name).home()).is_dir()]
    found = {"project": list(_store(project))}
    if folder:
        found[client or "folder"] = list(_Plugin(client, folder.resolve(), project, report).examine())
    else:
        found |= {
            name: list(_client(named(name), project, report)) for name in ([client] if client else in_use)
        }
    if not any(outcomes for subject, outcomes in found.items() if subject != "project"):
        missing = f"Arc is not installed in {client}." if client else "No client on PATH has Arc."
        fix = f"Run `arc install {client or 'CLIENT'}`, or name a plugin's folder with --folder."
        found[client or "clients"] = [("installed", missing, fix)]
    for subject, outcomes in found.items():
        report["findings"] += [Finding(subject=subject, check=c, text=t, fix=f) for c, t, f in outcomes]
    if not report["parts"]:  # no plugin works, so describe the package
        report["parts"] = _parts(Path(BUNDLE), named(client))
        with suppress(ProbeFailed):
            report["parts"] += list_tools([sys.executable, "-P", "-m", "arc", "mcp"], project)
    return report


def _store(project: Path) -> Iterator[Outcome]:
    if not (project / ".arc").is_dir():
        yield "store", f"{project} has no tasks yet.", None
        return
    overview = status(project_store(str(project)), None, None, closed_too=True)
    yield from (("store", problem["message"], problem["hint"]) for problem in overview["problems"])
    if not overview["problems"]:
        yield "store", f"Every task in {project} can be read ({len(overview['tasks'])}).", None


def _client(client: Client, project: Path, report: Report) -> Iterator[Outcome]:
    try:
        if installed := client.find(Program(client.name)):
            yield from _switches(client, installed, project)
            yield from _Plugin(client.name, Path(installed.folder), project, report).examine()
    except ArcError as error:
        yield "installed", error.message, error.hint


def _switches(client: Client, installed: Installed, project: Path) -> Iterator[Outcome]:
    if not installed.enabled:
        yield (
            "installed",
            "The plugin is turned off.",
            f"Turn it on in {client.name}'s {client.plugins_menu}.",
        )
        return
    yield "installed", f"Loads {installed.folder}.", None
    for path in map(Path, client.settings_files(str(project))):
        if client.hooks_off and path.is_file() and re.search(client.hooks_off, path.read_bytes()):
            yield "hook", f"{path} turns Arc's hooks off.", "Take that setting out."
    if not client.trusts_hooks(Program(client.name)):
        yield "trust", "It skips the hooks: they are untrusted or turned off.", client.how_to_trust
    elif client.how_to_trust:
        yield "trust", "It trusts the hooks.", None


class _Plugin:
    """A plugin's folder, as `client` reads it; or with none, as any Agent Plugins client does."""

    def __init__(self, client: str | None, folder: Path, project: Path, report: Report) -> None:
        self.client, self.folder, self.project, self.report = client, folder, project, report
        self.layout = named(client)

    def examine(self) -> Iterator[Outcome]:
        reinstall = f"Run `arc install {self.client or '--to DIR'}`."
        checks = {
            "version": self._version,
            "server": self._server,
            "hook": self._hook,
            "skills": self._skills,
        }
        for name, check in checks.items():
            try:
                yield from ((name, text, fix) for text, fix in check().items())
            except ProbeFailed as error:
                yield name, str(error).strip(), reinstall
            except (OSError, LookupError, TypeError) as error:
                yield name, f"Cannot find the {name} in {self.folder}: {error}", reinstall

    def _version(self) -> dict[str, str | None]:
        version = self._read(self.layout.manifest)["version"]
        if version != __version__:
            raise ProbeFailed(f"The plugin is version {version}, and the package {__version__}.")
        return {f"The plugin and the package are both {version}.": None}

    def _server(self) -> dict[str, str | None]:
        server = self._read(self.layout.servers)["mcpServers"]["arc"]
        tools = list_tools([*map(self._expanded, [server["command"], *server["args"]])], self.folder)
        with suppress(ValueError, LookupError, TypeError, yaml.YAMLError):
            self.report["parts"] = self.report["parts"] or _parts(self.folder, self.layout) + tools
        return {f"The server answers, with {len(tools)} tools.": None}

    def _hook(self) -> dict[str, str | None]:
        if not self.client:
            return {}
        hook = self._read(self.layout.hooks)["hooks"][self.layout.before_tool][0]["hooks"][0]
        deny_trial_edit([*map(self._expanded, hook_words(hook))], self.client)
        return {"The hook denies a trial edit.": None}

    def _skills(self) -> dict[str, str | None]:
        ours = sorted(path.parent.name for path in Path(BUNDLE).glob("skills/*/SKILL.md"))
        if missing := [name for name in ours if not (self.folder / "skills" / name / "SKILL.md").is_file()]:
            raise ProbeFailed(f"The plugin lacks the skill {missing[0]}.")
        homes = [base / name for base in (Path.home(), self.project) for name in self.layout.skill_homes]
        homes += [Path(self.layout.home())] if self.client else []
        rivals: dict[str, str | None] = {}
        for path in sorted(
            path for home in homes for path in home.glob("skills/*/SKILL.md") if path.is_file()
        ):
            same_name = path.parent.name in ours and not self.layout.prefixes_skills
            if same_name or re.search(rb"(?m)^description:[\s\"'>|-]*\[Arc\]", path.read_bytes()):
                rivals[f"{path.parent} hides a skill of Arc's."] = "Move or rename it."
        return rivals or {f"All {len(ours)} skills are there, and nothing hides them.": None}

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


def list_tools(command: list[str], folder: Path) -> list[Part]:
    """The tools that the server offers after a real handshake."""
    # Late, as `arc --help` loads this file.
    import anyio
    from mcp import Client as McpClient
    from mcp import StdioServerParameters
    from mcp.client.stdio import stdio_client

    program = str(folder / command[0]) if command[0].startswith("./") else command[0]
    server = StdioServerParameters(command=program, args=command[1:], cwd=folder, env=dict(os.environ))

    async def ask() -> list[Part]:
        with anyio.fail_after(PATIENCE_SECONDS):
            async with McpClient(stdio_client(server, errlog=complaints)) as client:
                tools = (await client.list_tools()).tools
        sent = {tool.name: tool.model_dump_json(by_alias=True, exclude_none=True).encode() for tool in tools}
        return [
            _part("tool", tool.name, len(sent[tool.name]), None, tool.description or "") for tool in tools
        ]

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


def _parts(folder: Path, client: Client) -> list[Part]:
    found = [_prompt("skill", path) for path in sorted(folder.glob("skills/*/SKILL.md"))]
    found += [_prompt("agent", path) for path in sorted(folder.glob("agents/*.md"))]
    return found + [
        _part("hook", event, 0, *_HOOKS[job]) for event, jobs in client.events.items() for job in jobs
    ]


def _prompt(kind: str, path: Path) -> Part:
    _, frontmatter, body = path.read_text("utf-8").split("---\n", 2)
    fields = yaml.safe_load(frontmatter)
    name, description = fields["name"], fields["description"]
    return _part(kind, name, len(f"{name}{description}".encode()), len(body.encode()), description)


def _part(kind: str, name: str, always: int, on_use: int | None, purpose: str) -> Part:
    return Part(kind=kind, name=name, always=always, on_use=on_use, purpose=purpose)


def _lines(report: Report) -> Iterator[Line]:
    yield ("heading", "What Arc puts into the model's context, in bytes")
    yield ("quiet", f"  {'':26}{'always':>7}{'on use':>8}")
    for part in report["parts"]:
        on_use = "varies" if part["on_use"] is None else part["on_use"]
        yield [
            f"  {part['kind']:6}{part['name']:20}{part['always']:7}{on_use:>8}  ",
            ("quiet", part["purpose"]),
        ]
    yield f"  {'in all':26}{sum(part['always'] for part in report['parts']):7}"
    for subject, findings in groupby(report["findings"], lambda finding: finding["subject"]):
        yield from ("", ("heading", subject))
        for finding in findings:
            yield [("bad", "  ✗ ") if finding["fix"] else ("good", "  ✓ "), finding["text"]]
            if finding["fix"]:
                yield ("warn", f"    Fix: {finding['fix']}")
