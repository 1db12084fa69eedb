"""`init`: set a project up for Arc. It only adds to what the user wrote."""

import json
import re
import sys
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from urllib.request import url2pathname

import yaml
from jinja2 import Template

from arc.clients import is_terminal
from arc.commands import project_store, reply, say
from arc.commands.arguments import YES, ask, no_terminal, refuse_agents, screen
from arc.rules.errors import ArcError
from arc.rules.shapes import CONFIG_PATH
from arc.store import LOCAL, read_bundled
from arc.store.git import ask_git, git_top
from arc.team import CI_WORKFLOW, IGNORE_FILES, PRE_COMMIT, SECRETS_BASELINE

PLACEHOLDER = "OWNER/arc@COMMIT"
_NODE_LOCKS = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock", "bun": "bun.lock*"}
_OTHER_TOOLS = ("biome.json*", "*dprint.json*", ".gitleaks.toml", "*cspell.json")
_EXCLUDES = "detect_secrets.filters.regex.should_exclude_file"


def command() -> None:
    """Show, then write: the config, a CI workflow, and what keeps other tools out of .arc/.

    Example: arc init
    """
    refuse_agents("init")
    if not (is_terminal(sys.stdin) and is_terminal(screen())):
        raise no_terminal("init")
    store = project_store()
    set_up = SetUp(Path(store.root))
    for path, text in set_up.files.items():
        store.locate_own(path)  # it refuses a link
        added = [f"+ {line}" for line in text.splitlines() if line not in set_up.read(path).splitlines()]
        say([("title", path), *added, ""], screen())
    if set_up.files and ask("Write these? [y/N]").lower() not in YES:
        raise ArcError("declined", "Nothing was written.", "Arc works without it.")
    for path, text in set_up.files.items():
        store.write(path, text.encode(errors="surrogateescape"), via=LOCAL)
    ending = "Written. Commit them, with no task." if set_up.files else "Nothing to write."
    reply({"written": list(set_up.files), "notes": set_up.notes}, lambda _: [ending, *set_up.notes])


class SetUp:
    """The new text of each file, and what is left to the person."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[str, str] = {}
        self.notes: list[str] = []
        tool, test = self._tests()
        self._add_key(CONFIG_PATH, {"checks": [test] if test else []})
        if "checks" not in self.read(CONFIG_PATH):
            self.notes.append(f"See that `checks` in {CONFIG_PATH} runs your tests: every task must pass it.")
        if git_top(str(root)) not in (None, str(root)):
            self.notes.append("For CI, run this at the top, and give the action `project`.")
        elif not self.has(CI_WORKFLOW):
            template = Template(read_bundled("templates/init/workflow.yml.j2") or "", trim_blocks=True)
            self.files[CI_WORKFLOW] = template.render(action=_action(), tool=tool, has=self.has) + "\n"
        if PLACEHOLDER in self.files.get(CI_WORKFLOW, self.read(CI_WORKFLOW)):
            self.notes.append(f"For CI, replace {PLACEHOLDER} in {CI_WORKFLOW} with Arc's place on GitHub.")
        self._keep_tools_out()

    def has(self, pattern: str) -> bool:
        return any(self.root.glob(pattern))

    def read(self, path: str) -> str:
        return (self.root / path).read_bytes().decode(errors="surrogateescape") if self.has(path) else ""

    def _tests(self) -> tuple[str, str]:
        """The tool that sets the project up, and the command that tests it."""
        if self.has("Cargo.toml"):
            return "cargo", "cargo test"
        if self.has("go.mod"):
            return "go", "go test ./..."
        if re.search(r'"test"\s*:\s*"(?!.*no test specified)', self.read("package.json")):
            tool = next((tool for tool, lock in _NODE_LOCKS.items() if self.has(lock)), "npm")
            return tool, f"{tool} run test"
        if ask_git(str(self.root), "ls-files", "-co", "--exclude-standard", "*test*.py"):
            for tool in ("uv", "poetry"):
                if self.has(f"{tool}.lock"):
                    return tool, f"{tool} run pytest"
            return "pip", f"{'.venv/bin/python' if self.has('.venv/bin/python') else 'python3'} -m pytest"
        target = re.search(r"(?m)^(test|check) *:(?!=)", self.read("Makefile"))
        return "make", f"make {target[1]}" if target else ""

    def _keep_tools_out(self) -> None:
        for tool, path in IGNORE_FILES.items():
            if (self.has(f"*{tool}*") or tool in self.read("package.json")) and ".arc" not in self.read(path):
                self.files[path] = self._appended(path, ".arc/\n")
        if self.has(PRE_COMMIT):
            self._add_key(PRE_COMMIT, {"exclude": r"^\.arc/", "files": r"^(?!\.arc/)"})
        with suppress(ValueError, KeyError):
            baseline = json.loads(self.read(SECRETS_BASELINE))
            filters = {one["path"]: one for one in baseline["filters_used"]}
            patterns = filters.setdefault(_EXCLUDES, {"path": _EXCLUDES, "pattern": []})["pattern"]
            if ".arc" not in str(patterns):
                patterns.append(r"^\.arc[/\\]")
                baseline["filters_used"] = list(filters.values())
                self.files[SECRETS_BASELINE] = json.dumps(baseline, indent=2) + "\n"
        others = [file.name for pattern in _OTHER_TOOLS for file in self.root.glob(pattern)]
        for path in (PRE_COMMIT, SECRETS_BASELINE, *others):
            if self.has(path) and ".arc" not in self.files.get(path, self.read(path)):
                self.notes.append(f"Add an exception for .arc/ to {path}.")

    def _add_key(self, path: str, offers: dict[str, object]) -> None:
        """The first of these keys that the YAML lacks, if it can stand at the end."""
        with suppress(yaml.YAMLError, StopIteration, TypeError):
            old = yaml.safe_load(self.read(path)) or {}
            added = next({key: value} for key, value in offers.items() if key not in old)
            # In a formatter's layout, since any later change to the config needs a task.
            new = self._appended(path, yaml.safe_dump(added).replace("\n- ", "\n  - "))
            if yaml.safe_load(new) == old | added and not any(".arc" in str(old.get(key)) for key in offers):
                self.files[path] = new

    def _appended(self, path: str, lines: str) -> str:
        old = self.read(path)
        lines = lines if old[-1:] in ("", "\n") else f"\n{lines}"
        return old + (lines.replace("\n", "\r\n") if "\r\n" in old else lines)


def _action() -> str:
    """Arc is on no registry, so CI takes it from GitHub, if this copy came from there."""
    with suppress(ImportError, ValueError):
        source = json.loads(distribution("arc-workflow").read_text("direct_url.json") or "")
        url, commit = source["url"], source.get("vcs_info", {}).get("commit_id")
        if "dir_info" in source and git_top(clone := url2pathname(url.removeprefix("file://"))) == clone:
            url = ask_git(clone, "config", "remote.origin.url").decode().strip()
            commit = ask_git(clone, "merge-base", "HEAD", "origin/HEAD").decode().strip()
        if commit and (found := re.search(r"[/@]github\.com[:/]([\w.-]+/[\w.-]+?)(\.git)?/?$", url)):
            return f"{found[1]}@{commit}"
    return PLACEHOLDER
