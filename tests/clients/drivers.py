"""For each client: how to run it with no account, and the tool calls that its model would make."""

import json
import re

from scripted_model import Call


class Driver:
    dialog_keys = ()  # each key on the way to Approve, and what it puts on the screen

    def __init__(self, sandbox):
        self.box = sandbox
        self.model = sandbox.model
        self.configure(sandbox.model.url)

    def save(self, name, content):
        path = self.box.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")

    def path(self, name):
        return str(self.box.project / name)

    def add_clone(self, source):
        self.box.run(self.name, "plugin", "marketplace", "add", source)
        self.box.run(self.name, "plugin", "add" if self.name == "codex" else "install", "arc@arc-workflow")

    def add_server(self, name, *command):
        self.box.run(self.name, "mcp", "add", name, "--", *command)

    def arc(self, verb, **arguments):
        return self.server_tool("arc", verb, project=self.path("."), **arguments)

    def load_skill(self):
        """The calls that load the plan skill in a headless run, where its prompt does not."""
        return []

    def change(self, name, line):
        """The calls that turn a line of a file into "changed"."""
        patch = f"*** Begin Patch\n*** Update File: {name}\n@@\n-{line}\n+changed\n*** End Patch"
        return [Call("apply_patch", patch)]

    def say(self, terminal, text, *steps):
        """Types a prompt, and waits until the model has made its calls and the turn is over."""
        self.model.play(*steps)
        terminal.type(text)
        self.finish(terminal)

    def finish(self, terminal):
        terminal.wait_for(self.model.last_words)
        self.wait_until_idle(terminal)

    def wait_until_idle(self, terminal):
        terminal.wait_until(lambda: not re.search("(?i)esc (to )?(interrupt|cancel)", terminal.screen()))

    def approve_in_dialog(self, terminal):
        for key, result in self.dialog_keys:
            terminal.press(key)
            terminal.wait_for(result)
        terminal.press("Enter")
        self.finish(terminal)


class Claude(Driver):
    name = "claude"
    plan_command = "/arc:plan"
    settings = ".claude/settings.json"
    plugin_folder = ".claude/plugins/cache/*/arc/*"
    dialog_keys = (
        ("Right", "❯ ◯ Not now"),
        ("Down", "❯ ◯ Send back"),
        ("Down", "❯ ◯ Approve"),
        ("Space", "▸ Approve"),
        ("Enter", "❯ Accept"),
    )
    _ALLOWED = ("--allowedTools", "Write,Edit,Bash,mcp__plugin_arc_arc,mcp__filesystem")

    def configure(self, url):
        self.box.env |= {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "MCP_CONNECTION_NONBLOCKING": "0",
            "MCP_CONNECT_TIMEOUT_MS": "100000",
            "MCP_TIMEOUT": "100000",
        }
        first_run = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["made-up"]},
            "projects": {str(self.box.project): {"hasTrustDialogAccepted": True}},
        }
        self.save(".claude.json", first_run)
        self.save(self.settings, {"env": {"KEEP": "mine"}})

    def in_plan_mode(self, prompt):
        self.repo.write(".claude/settings.json", '{"plansDirectory": "plans"}')
        self.box.run("claude", "-p", prompt, "--permission-mode", "plan")

    def own_plan(self):
        return re.search(r"create your plan at (.+?\.md)", self.model.heard())[1]

    def headless(self, prompt, *options):
        return self.box.run("claude", "-p", prompt, "--permission-mode", "default", *options, *self._ALLOWED)

    def interactive(self):
        terminal = self.box.terminal("claude", "--permission-mode", "default", *self._ALLOWED)
        terminal.wait_for("for shortcuts")
        search = Call("ToolSearch", {"query": "select:mcp__plugin_arc_arc__submit"})  # waits for the server
        self.say(terminal, "good morning", search)
        return terminal

    def write(self, name, text):
        return Call("Write", {"file_path": self.path(name), "content": text})

    def change(self, name, line):
        file = {"file_path": self.path(name)}
        return [Call("Read", file), Call("Edit", {**file, "old_string": line, "new_string": "changed"})]

    def shell(self, command):
        return Call("Bash", {"command": command})

    def server_tool(self, server, tool, **arguments):
        return Call(f"mcp__{'plugin_arc_arc' if server == 'arc' else server}__{tool}", arguments)


class Codex(Driver):
    name = "codex"
    plan_command = "$arc:plan"
    settings = ".codex/config.toml"
    plugin_folder = ".codex/plugins/cache/*/arc/*"
    dialog_keys = (("Down", "› 2. Send back"), ("Down", "› 3. Approve"))

    def configure(self, url):
        self.box.env["SCRIPTED_KEY"] = "made-up"
        self.save(
            self.settings,
            f"""# KEEP: mine
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
mcp_optional_startup_grace_ms = 100000
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"
[projects."{self.box.project}"]
trust_level = "trusted"
""",
        )

    def headless(self, prompt):
        return self.box.run(
            "codex", "exec", "-s", "danger-full-access", "--dangerously-bypass-hook-trust", prompt
        )

    def interactive(self):
        terminal = self.box.terminal("codex", "-s", "danger-full-access", "-a", "on-request")
        terminal.wait_for("Trust all and continue")
        terminal.press("2")
        terminal.press("Enter")
        terminal.wait_for("GPT-")
        return terminal

    def write(self, name, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n{lines}*** End Patch")

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})

    def server_tool(self, server, tool, **arguments):
        return Call(tool, arguments, f"mcp__{server}")

    def use_code_mode(self):
        """Most of its models call tools only from a script, which they give to `exec`."""
        settings = (self.box.home / self.settings).read_text()
        self.save(self.settings, settings.replace('model = "gpt-5.5"', 'model = "gpt-6.3-astra"'))

    def in_a_script(self, call, wait_ms=None):
        pragma = f'// @exec: {{"yield_time_ms": {wait_ms}}}\n' if wait_ms else ""
        result = f"await tools.{call.namespace}__{call.tool}({json.dumps(call.arguments)})"
        return Call("exec", f"{pragma}text(({result}).content[0].text)")

    def wait_asked_for(self):
        """A script that looks `verify` up, as a model must, and prints the wait that its description names."""
        found = 'ALL_TOOLS.find(tool => tool.name == "mcp__arc__verify")'
        return Call("exec", rf"text({found}.description.match(/yield_time_ms to \d+/)[0])")


class Copilot(Driver):
    name = "copilot"
    plan_command = "/arc:plan"
    settings = ".copilot/settings.json"
    plugin_folder = ".copilot/installed-plugins/*/arc"
    dialog_keys = (("Down", "❯ Send back"), ("Down", "❯ Approve"))

    def configure(self, url):
        self.box.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "made-up",
            "COPILOT_MODEL": "scripted",
        }
        self.save(self.settings, {"KEEP": "mine"})

    def in_plan_mode(self, prompt):
        self.headless(prompt, "--plan")

    def own_plan(self):
        return re.search(r"/\S+/session-state/[\w-]+/plan\.md", self.model.heard())[0]

    def headless(self, prompt, *options):
        return self.box.run("copilot", "--allow-all", *options, "-p", prompt)

    def interactive(self):
        terminal = self.box.terminal("copilot", "--allow-all-tools", "--allow-all-paths")
        terminal.wait_for("Do you trust the files in this folder?")
        terminal.press("Enter")
        terminal.wait_for("server connected")
        return terminal

    def load_skill(self):
        return [Call("skill", {"skill": "plan"})]

    def write(self, name, text):
        return Call("create", {"path": self.path(name), "file_text": text})

    def change(self, name, line):
        self.box.env["COPILOT_MODEL"] = "gpt-5.4"  # a name that is given apply_patch
        return super().change(name, line)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def server_tool(self, server, tool, **arguments):
        return Call(f"{server}-{tool}", arguments)


class Gemini(Driver):
    name = "gemini"
    plan_command = "/arc:plan"
    settings = ".gemini/settings.json"
    plugin_folder = ".gemini/extensions/arc"
    _COMMAND = ("gemini", "-m", "gemini-2.5-flash", "--yolo")

    def configure(self, url):
        self.box.env |= {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",  # saves a second at each start
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.save(self.settings, f"// KEEP: mine\n{json.dumps(settings)}")

    def add_clone(self, source):
        self.box.run("gemini", "extensions", "install", source, "--consent")

    def in_plan_mode(self, prompt):
        self.box.run("gemini", "-m", "gemini-2.5-flash", "--approval-mode", "plan", "-p", prompt)

    def own_plan(self):
        return "plan.md"

    def headless(self, prompt):
        return self.box.run(*self._COMMAND, "-p", prompt)

    def interactive(self):
        terminal = self.box.terminal(*self._COMMAND)
        terminal.wait_for("1 MCP server")
        self.say(terminal, "good morning")  # a prompt waits until the server is up; a /command does not
        return terminal

    def load_skill(self):
        return [Call("activate_skill", {"name": "plan"})]

    def write(self, name, text):
        return Call("write_file", {"file_path": name, "content": text})

    def change(self, name, line):
        edit = {"file_path": name, "instruction": "Change it", "old_string": line, "new_string": "changed"}
        return [Call("replace", edit)]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def add_server(self, name, *command):
        self.box.run("gemini", "mcp", "add", name, *command)

    def server_tool(self, server, tool, **arguments):
        return Call(f"mcp_{server}_{tool}", arguments)


class OpenCode(Driver):
    name = "opencode"
    plan_command = "/arc:plan"
    settings = ".config/opencode/opencode.jsonc"
    plugin_folder = ".cache/opencode/packages/**/node_modules/arc-workflow"

    def configure(self, url):
        self.box.env |= {
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_fetch_retries": "0",  # at each start it tries to fetch its plugins' library
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "made-up"},
            "models": {"scripted": {}, "gpt-5.5": {}},
        }
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "model": "scripted/scripted",
            "provider": {"scripted": provider},
        }
        self.save(self.settings, f"// KEEP: mine\n{json.dumps(settings)}")

    def add_clone(self, source):
        spec = f"arc-workflow@git+{source}" if "://" in str(source) else source
        self.box.run("opencode", "plugin", "--global", spec)

    def in_plan_mode(self, prompt):
        self.headless(prompt, "--agent", "plan")

    def own_plan(self):
        return ".opencode/plans/hello.md"

    def headless(self, prompt, *options):
        return self.box.run("opencode", "run", "--auto", *options, prompt)

    def interactive(self):
        terminal = self.box.terminal("opencode", "--auto")
        terminal.wait_for("1 MCP")
        return terminal

    def load_skill(self):
        return [Call("skill", {"name": "plan"})]

    def write(self, name, text):
        return Call("write", {"filePath": self.path(name), "content": text})

    def change(self, name, line):
        file = {"filePath": self.path(name)}
        return [Call("read", file), Call("edit", {**file, "oldString": line, "newString": "changed"})]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def add_server(self, name, *command):
        self.save(".config/opencode/opencode.json", {"mcp": {name: {"type": "local", "command": command}}})

    def server_tool(self, server, tool, **arguments):
        return Call(f"{server}_{tool}", arguments)


DRIVERS = {driver.name: driver for driver in (Claude, Codex, Copilot, Gemini, OpenCode)}
