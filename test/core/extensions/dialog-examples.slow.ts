// The example extensions that pi ships, loaded unchanged from its package, and an MCP server.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { echoScript, latestUserMessages } from "../../support/basics.ts";
import { answer, calling, threadWith } from "../../support/examples.ts";
import { ROOT } from "../../support/program.ts";
import { writeFiles } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({ withHooks: false });

test("permission-gate: No keeps a command from running", async () => {
  writeFiles(system.folder, { "keep/me": "" });
  const thread = threadWith(system, "permission-gate");
  await thread.say("$ rm -rf keep");
  await thread.press(await thread.shows(/Dangerous command/), "No");
  await thread.waitForIdle(/^Output: Blocked by user/);
  assert.ok(existsSync(join(system.folder, "keep/me")));
});

test("rpc-demo: input and editor are forms, and what was written is not shown by the bot", async () => {
  const thread = threadWith(system, "rpc-demo");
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

test("subagent: another pi does the task, and its updates are in the progress message", async () => {
  writeFiles(system.agentDir, { "agents/scout.md": "---\nname: scout\ndescription: Looks around\n---\nLook around." });
  const command = system.longCommand("subagent");
  system.script = (request) => {
    const [text] = latestUserMessages(request);
    if (text === "delegate") return { tools: [{ name: "subagent", args: { agent: "scout", task: "look" } }] };
    if (text !== "Task: look") return echoScript(request);
    return { text: "Halfway there", tools: [{ name: "bash", args: { command: command.prompt.slice(2) } }] };
  };
  const thread = threadWith(system, "subagent/index.ts");
  await thread.say("delegate");
  await command.started();
  await thread.shows(/^\*\*Working[^]*▸ subagent `scout look`\n```\nHalfway there/);
  await command.finish();
  await thread.waitForIdle(/^Output: Output: finished/);
});

test("question: an option is picked, an answer is written, and Cancel and Stop close it", async () => {
  const options = [{ label: "Red", description: "Warm" }, { label: "Blue" }];
  system.script = calling("question", { question: "Which colour?", options });
  const thread = threadWith(system, "question");
  await thread.say("pick");
  const question = await answer(thread, /Which colour/, "2. Blue");
  assert.match(question.content, /Warm[^]*A screen of the extension question/);
  await thread.waitForIdle(/^Output: User selected: 2\. Blue/);

  await thread.say("write");
  await answer(thread, /Which colour/, "3. Type something.");
  await answer(thread, /Your answer/, "Answer", "Green\nor teal");
  await thread.waitForIdle(/^Output: User wrote: Green\nor teal/);

  await thread.say("cancel");
  await answer(thread, /Which colour/, "Cancel");
  await thread.waitForIdle(/^Output: User cancelled/);

  await thread.say("stop");
  await thread.until(() => thread.count(/Which colour\?\n/) === 5);
  await thread.command("stop");
  await thread.shows(/Which colour[^]*Closed by Stop/);
  await thread.waitForIdle(/^\*\*Stopped/);
});

test("handoff: the thread is pointed to /clear, with the prompt as it was edited", async () => {
  const thread = threadWith(system, "handoff");
  await thread.ask("hello");
  system.script = async () => {
    await thread.shows(/^ℹ handoff: Generating handoff prompt/);
    return { text: "A draft" };
  };
  await thread.run("handoff", "write the tests");
  await answer(thread, /Edit handoff prompt/, "Answer", "The edited draft");
  await thread.shows(/^ℹ The extension handoff asked to start a new session.*use \/clear\. Then send the text below/);
  await thread.shows(/^ℹ The edited draft$/);
  await thread.shows(/New session cancelled/);
  assert.equal(thread.count(/Handoff ready/), 0);
});

test("session-name and message-renderer: the thread is renamed, and a message is shown as it is drawn", async () => {
  const thread = threadWith(system, "session-name", "message-renderer");
  await thread.run("session-name", "Fix the cart");
  await thread.until(() => thread.channel.name === "Fix the cart");
  await thread.run("status", "warn Low on disk");
  await thread.shows(/^\[WARN\] Low on disk\n +at \d/);
});

test("a tool of the user's MCP server is called, and pi's /mcp screen lists the server", async () => {
  const server = { command: process.execPath, args: [join(ROOT, "test/support/mcp-server.ts")], exposure: "direct" };
  writeFiles(system.agentDir, { "mcp.json": JSON.stringify({ mcpServers: { loud: server } }) });
  system.script = calling("mcp__loud__shout", { text: "it works" });
  const thread = threadWith(system);
  assert.equal(await thread.ask("shout"), "Output: IT WORKS");
  const receipt = await thread.run("mcp");
  await answer(thread, /loud/, "Cancel");
  assert.equal(await thread.settled(receipt), "✓ Handled by an extension");
});
