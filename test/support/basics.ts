import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { listen } from "../../src/playground/loopback.ts";
import { COMPILE_CACHE } from "./cache.ts";
import { WAIT_TIMEOUT_MS } from "./watch.ts";

/** Discord's rate limits, scaled to allow a hundred times as many calls. */
export const QUICK_LIMITS = { route: { calls: 5, windowMs: 50 }, global: { calls: 5_000, windowMs: 1_000 } };

/** An image of one pixel. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

/** A scratch folder with a project, a pi folder and a home, and an environment that holds no real login. */
export function makeScratch() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "tiller-test-")));
  const folder = join(root, "My App (v2)");
  const agentDir = join(root, "agent");
  for (const path of [folder, agentDir]) mkdirSync(path);
  const settings = { retry: { maxRetries: 1, baseDelayMs: 1 }, compaction: { keepRecentTokens: 1 } };
  writeFileSync(join(agentDir, "settings.json"), JSON.stringify(settings));
  const { PATH, NODE_OPTIONS, PLANTED_FAULT, TILLER_DISCORD_OPENAPI } = process.env;
  const inherited = { PATH, NODE_OPTIONS, PLANTED_FAULT, TILLER_DISCORD_OPENAPI };
  const env = {
    ...inherited,
    HOME: root,
    TMPDIR: root,
    // Node keeps its compile cache in TMPDIR by default, so each scratch folder would make it compile pi again.
    NODE_COMPILE_CACHE: COMPILE_CACHE,
    PI_OFFLINE: "1",
    PI_CODING_AGENT_DIR: agentDir,
  };
  return { root, folder, agentDir, home: join(root, "o'home"), env };
}

/** Returns the user messages that follow the model's last reply. */
export function latestUserMessages({ messages }) {
  return messages
    .slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
    .filter(({ role }) => role === "user")
    .map(({ text }) => text);
}

/**
 * The default script for the model. A message "$ COMMAND" makes it run the command and answer with "Output: " and the
 * result. It answers any other message with "Read: " and the message's text.
 */
export function echoScript(request) {
  const words = latestUserMessages(request);
  const command = words.findLast((text) => text.startsWith("$ "));
  if (command) return { tools: [{ name: "bash", args: { command: command.slice(2) } }] };
  return { text: words.length > 0 ? `Read: ${words.join(" | ")}` : `Output: ${request.messages.at(-1).text}` };
}

/** Answers as `echoScript` does, but to the first line of each message, which leaves out what tiller has added. */
export function firstLineScript(request) {
  const messages = request.messages.map((each) =>
    each.role === "user" ? { ...each, text: firstLine(each.text) } : each,
  );
  return echoScript({ messages });
}

export const firstLine = (text) => text.split("\n")[0];

/** The messages in a thread's session files, as `{ role, text, id }`. */
export function readSessionHistory(home, threadId) {
  const folder = join(home, "sessions");
  const files = existsSync(folder) ? readdirSync(folder).filter((name) => name.startsWith(`${threadId}-`)) : [];
  return files
    .filter((name) => name.endsWith(".jsonl"))
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .flatMap((name) => readFileSync(join(folder, name), "utf8").split("\n"))
    .flatMap((line) => {
      try {
        return JSON.parse(line).message ?? [];
      } catch {
        return [];
      }
    })
    .filter(({ role }) => role !== "system")
    .map(({ role, content = "", tillerId: id, stopReason }) => ({
      role,
      id,
      stopReason,
      text: typeof content === "string" ? content : content.map(({ text = "" }) => text).join(""),
    }));
}

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync(`/proc/${pid}/stat`) || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** Polls a condition that has no event to wait on, such as the exit of a process that is not the test's child. */
export async function eventually(condition) {
  const deadline = Date.now() + WAIT_TIMEOUT_MS;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Never happened: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

/** A loopback port on which nothing listens. */
export async function freePort() {
  const server = await listen(() => new Response());
  await server.stop();
  return Number(new URL(server.url).port);
}

/** An answer's post, without the lines that tiller adds under it. */
export const withoutEnding = (content) => content.replace(/(\n-# .*)+$/, "");
