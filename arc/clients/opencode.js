// Arc as a plugin of OpenCode. It registers what the plugin's folder holds, and runs the hooks of package.json.

import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, parse } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url)).replace(/[\\/]$/, "");
const WATCHER = 1; // its place among the hooks of its event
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
function runHook(event, payload, which = 0) {
  const [{ matcher, hooks }] = manifest.hooks[event];
  if (matcher && !new RegExp(matcher).test(payload.tool_name)) return {};
  const [command, ...args] = words(hooks[which]);
  return new Promise((resolve) => {
    const hook = spawn(command, args, { cwd: payload.cwd, stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    let reply = "";
    hook.stdout.on("data", (chunk) => (reply += chunk));
    hook.on("error", () => resolve(""));
    hook.on("close", () => resolve(reply));
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify({ hook_event_name: event, ...payload }));
  }).then((reply) => JSON.parse(reply.trim() || "{}"));
}

// With Arc installed by both routes, only the copy that loads last acts: the one of `arc install`.
async function server({ client, directory }) {
  globalThis.arcRoot = root;
  const sessions = {};
  const known = (id) => (sessions[id] ??= {});
  const about = (id) => ({ cwd: directory, session_id: id, agent_id: known(id).parentID });

  async function endTurn(id) {
    const { wasCutShort, parentID, agent, model } = known(id);
    if (parentID) return;
    let reply = wasCutShort ? {} : await runHook("session.idle", about(id));
    if (reply.toast) client.tui.showToast({ body: { message: reply.toast, variant: "info" } });
    if (!reply.reason) reply = await runHook("session.idle", about(id), WATCHER);
    const parts = [{ type: "text", text: reply.reason }];
    if (reply.reason) await client.session.promptAsync({ path: { id }, body: { agent, model, parts } });
  }

  const unlessReplaced = (hook) => async (input, output) => globalThis.arcRoot === root && hook(input, output);
  return {
    config: unlessReplaced(register),
    "tool.execute.before": unlessReplaced(async ({ tool, sessionID }, { args }) => {
      const call = { ...about(sessionID), tool_name: tool, tool_input: args };
      const reply = await runHook("tool.execute.before", call);
      if (reply.decision === "block") throw new Error(reply.reason);
    }),
    event: unlessReplaced(async ({ event: { type, properties } }) => {
      if (type === "session.created") known(properties.info.id).parentID = properties.info.parentID;
      if (type === "session.error") known(properties.sessionID).wasCutShort = true; // as by the person's Esc
      if (type === "session.idle") endTurn(properties.sessionID).catch(() => {});
    }),
    "command.execute.before": unlessReplaced(async ({ sessionID, command, arguments: words }) => {
      known(sessionID).typed = `/${command} ${words}`;
    }),
    "chat.message": unlessReplaced(async ({ sessionID }, { message, parts }) => {
      const { typed, parentID } = known(sessionID);
      sessions[sessionID] = { parentID, agent: message.agent, model: message.model };
      const prompt = typed ?? parts.find((part) => part.type === "text")?.text;
      const reply = await runHook("chat.message", { ...about(sessionID), prompt });
      const text = reply.hookSpecificOutput?.additionalContext;
      const id = `${parts.at(-1)?.id ?? "prt_"}arc`; // parts are sorted by id
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    }),
  };
}

export default { id: "arc", server };
