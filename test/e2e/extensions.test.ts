// The example extensions that pi ships, loaded unchanged from its package, and an MCP server.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { latestUserMessages, echoScript } from "../support/basics.ts";
import { ROOT } from "../support/program.ts";
import { writeFiles } from "../support/repo.ts";
import { useSystem } from "../support/system.ts";

const EXAMPLES = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/examples/extensions");
const NAMES = ["permission-gate", "timed-confirm", "rpc-demo", "status-line", "protected-paths", "pirate"];

const system = await useSystem({
  projectsIn({ agentDir }) {
    const settings = JSON.parse(readFileSync(join(agentDir, "settings.json"), "utf8"));
    const server = { command: process.execPath, args: [join(ROOT, "test/support/mcp-server.ts")], exposure: "direct" };
    writeFiles(agentDir, {
      "settings.json": JSON.stringify({ ...settings, extensions: NAMES.map((name) => join(EXAMPLES, `${name}.ts`)) }),
      "mcp.json": JSON.stringify({ mcpServers: { loud: server } }),
    });
    return [{}];
  },
});

function calling(name, args) {
  system.script = (request) =>
    latestUserMessages(request).length > 0 ? { tools: [{ name, args }] } : echoScript(request);
}

test("permission-gate: No keeps a command from running", async () => {
  writeFiles(system.folder, { "keep/me": "" });
  const thread = await system.general.open("$ rm -rf keep");
  await thread.press(await thread.shows(/Dangerous command/), "No");
  await thread.waitForIdle(/^Output: Blocked by user/);
  assert.ok(existsSync(join(system.folder, "keep/me")));
});

test("timed-confirm: a confirm is two buttons, and a select is a menu", async () => {
  const thread = system.newThread();
  const receipt = await thread.run("timed");
  await thread.press(await thread.shows(/Timed Confirmation/), "Yes");
  await thread.shows(/Confirmed by user!/);
  assert.equal(await thread.settled(receipt), "✓ Handled by an extension");

  await thread.run("timed-select");
  await thread.press(await thread.shows(/Pick an option/), "Option B");
  await thread.shows(/Selected: Option B/);
});

test("rpc-demo: input and editor are forms, and what was written is not shown by the bot", async () => {
  const thread = system.newThread();
  await thread.run("rpc-input");
  const question = await thread.shows(/Enter a value/);
  await thread.fillIn(await thread.press(question, "Answer"), "forty-two");
  await thread.shows(/You entered: forty-two/);
  await thread.becomes(question, /\n-# ✓ Answered · you$/);

  await thread.run("rpc-editor");
  const form = await thread.press(await thread.shows(/Edit some text/), "Answer");
  assert.equal(form.callback.data.components[0].component.value, "Line 1\nLine 2\nLine 3");
  await thread.fillIn(form, "a\nb");
  await thread.shows(/Editor submitted \(2 lines\)/);

  await thread.run("rpc-prefill");
  await thread.shows(/An extension suggests that you send/);
});

test("status-line: the status is in /status, with no terminal codes", async () => {
  const thread = system.newThread();
  await thread.ask("hello");
  const status = await thread.status();
  assert.match(status, /\nExtensions: .*✓ Turn 1 complete/);
  assert.ok(!status.includes("\x1b"));
});

test("protected-paths: a write is blocked, and its notice is in the thread", async () => {
  calling("write", { path: ".env", content: "A=1" });
  const thread = await system.general.open("set A");
  await thread.shows(/Blocked write to protected path/);
  await thread.waitForIdle(/^Output: .*is protected/);
  assert.ok(!existsSync(join(system.folder, ".env")));
});

test("pirate: a command changes the system prompt of its own thread", async () => {
  const thread = system.newThread();
  assert.equal((await thread.suggestions("run", "command", "pira"))[0].value, "pirate");
  await thread.run("pirate");
  await thread.shows(/Arrr! Pirate mode enabled!/);
  await thread.ask("ahoy");
  assert.match(system.requests.at(-1).raw, /PIRATE MODE/);
  await system.newThread().ask("hello");
  assert.doesNotMatch(system.requests.at(-1).raw, /PIRATE MODE/);
});

test("a tool of the user's MCP server is called", async () => {
  calling("mcp__loud__shout", { text: "it works" });
  assert.equal(await system.newThread().ask("shout"), "Output: IT WORKS");
});
