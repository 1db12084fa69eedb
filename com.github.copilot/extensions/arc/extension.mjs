import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { joinSession } from "@github/copilot-sdk/extension";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const [command, ...args] = ["uv", "run", "--quiet", "--no-config", "--script", "ROOT/scripts/arc", "hook", "copilot:watch"].map((word) => word.replace(/^ROOT/, () => root));
const session = await joinSession({});
const wake = (_, reply) => reply.trim() && session.send({ prompt: JSON.parse(reply).reason });
session.on("session.idle", () => {
  const { stdin } = execFile(command, args, { maxBuffer: Infinity, windowsHide: true }, wake);
  const payload = { hook_event_name: "Stop", session_id: session.sessionId, cwd: process.cwd() };
  stdin.on("error", () => {}).end(JSON.stringify(payload));
});
