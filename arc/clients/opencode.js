// Arc as a plugin of OpenCode. It registers what the plugin's folder holds, and runs the hooks of package.json.

import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, parse } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url)).replace(/[\\/]$/, "");
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

function words({ command, args }) {
  return [command, ...args].map((word) => word.replace(/\$\{PLUGIN_ROOT\}/, () => root));
}

function readPrompt(path) {
  const [, frontmatter, body] = readFileSync(path, "utf8").match(/^---\r?\n(.*?)\n---\r?\n(.*)/s);
  return { description: frontmatter.match(/^description: *"?(.*?)"?\s*$/m)?.[1], body };
}

function register(config) {
  config.mcp = { ...config.mcp, arc: { type: "local", command: words(manifest.mcpServers.arc), ...config.mcp?.arc } };
  config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), join(root, "skills")] };
  for (const entry of readdirSync(join(root, "skills"), { withFileTypes: true })) {
    if (!entry.isDirectory()) continue;
    const folder = join(root, "skills", entry.name);
    const { description, body } = readPrompt(join(folder, "SKILL.md"));
    const template = `${body}\nThis skill's folder: ${folder}\n\n$ARGUMENTS`;
    config.command = { [`arc:${entry.name}`]: { description, template }, ...config.command };
  }
  for (const file of readdirSync(join(root, "agents")).filter((name) => name.endsWith(".md"))) {
    const { description, body } = readPrompt(join(root, "agents", file));
    config.agent = { [parse(file).name]: { description, prompt: body, mode: "subagent" }, ...config.agent };
  }
}

// As in most clients, a hook that cannot run stops nothing. `arc doctor` finds it.
function runHook(event, payload) {
  const [{ matcher, hooks }] = manifest.hooks[event];
  if (matcher && !new RegExp(matcher).test(payload.tool_name)) return {};
  const [command, ...args] = words(hooks[0]);
  return new Promise((resolve) => {
    const hook = spawn(command, args, { cwd: payload.cwd, stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    let reply = "";
    hook.stdout.on("data", (chunk) => (reply += chunk));
    hook.on("error", () => resolve(""));
    hook.on("close", () => resolve(reply));
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify({ hook_event_name: event, ...payload }));
  }).then((reply) => JSON.parse(reply || "{}"));
}

// With Arc installed by both routes, only the copy that loads last acts: the one of `arc install`.
async function server({ directory }) {
  globalThis.arcRoot = root;
  const unlessReplaced = (hook) => async (input, output) => globalThis.arcRoot === root && hook(input, output);
  return {
    config: unlessReplaced(register),
    "tool.execute.before": unlessReplaced(async ({ tool, sessionID }, { args }) => {
      const call = { cwd: directory, session_id: sessionID, tool_name: tool, tool_input: args };
      const reply = await runHook("tool.execute.before", call);
      if (reply.decision === "block") throw new Error(reply.reason);
    }),
    "chat.message": unlessReplaced(async ({ sessionID }, { message, parts }) => {
      const reply = await runHook("chat.message", { cwd: directory, session_id: sessionID });
      const text = reply.hookSpecificOutput?.additionalContext;
      const id = `${parts.at(-1)?.id ?? "prt_"}arc`; // parts are sorted by id
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    }),
  };
}

export default { id: "arc", server };
