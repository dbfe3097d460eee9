import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { startLoginProvider } from "../../src/playground/login/server.ts";

/** Uses `/login` or `/project …`, and returns the private reply. */
export async function startOperation(channel, name, values) {
  return (await channel.command(name, values)).original;
}

/** Waits until an operation's reply is final, and returns its text without Markdown's escapes. */
export async function endOf(channel, reply) {
  await channel.until(() => /^(✓|✕|⚠ (\*\*|Not done))/.test(reply.content));
  return reply.content.replace(/\\(.)/g, "$1");
}

export async function operate(channel, name, values) {
  return endOf(channel, await startOperation(channel, name, values));
}

/** Answers an operation's open question with text. */
export async function paste(channel, reply, text) {
  return channel.fillIn(await channel.press(reply, "Answer"), text);
}

/** Leaves pi with no model but that of the login stand-in, which it returns. */
export async function requireLogin(harness) {
  const provider = await startLoginProvider(harness.model.url);
  rmSync(join(harness.agentDir, "models.json"));
  provider.install(harness.agentDir);
  return provider;
}

/** Returns a code from the stand-in's page, as its user would copy it. */
export async function fetchCode(provider) {
  return /<code>(\w+)</.exec(await (await fetch(`${provider.url}/authorize`)).text())[1];
}

/** The files under `folder` that contain `text`. */
export function filesWith(folder, text) {
  try {
    return readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .filter((file) => ["utf8", "utf16le"].some((encoding) => readFileSync(file).includes(text, 0, encoding)));
  } catch (error) {
    // When a Durable Object leaves memory, SQLite moves its log into the database, which may have been read already.
    if (error.code === "ENOENT" && error.path !== folder) return filesWith(folder, text);
    throw error;
  }
}

/** Uses `/project settings`, and returns the private reply once it has its menu. */
export async function openSettings(channel, values) {
  const reply = await startOperation(channel, "project settings", values);
  await channel.becomes(reply, /^setup: /m);
  return reply;
}

/** Picks an entry of that menu and fills in its form. Returns what the reply then shows. */
export async function changeSetting(channel, reply, label, text) {
  await channel.press(reply, label);
  await paste(channel, reply, text);
  await channel.becomes(reply, /^(Saved|Cleared|Not saved)/m);
  return reply.content;
}
