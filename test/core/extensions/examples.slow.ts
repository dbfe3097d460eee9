// More of the example extensions that pi ships, loaded unchanged from its package.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { echoScript } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { answer, calling, threadWith } from "../../support/examples.ts";
import { writeFiles } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({ withHooks: false });

const offeredTools = () => JSON.parse(system.requests.at(-1).raw).tools.map((tool) => tool.function.name);

test("timed-confirm: a confirm is two buttons, and a select is a menu", async () => {
  const thread = threadWith(system, "timed-confirm");
  const receipt = await thread.run("timed");
  await thread.press(await thread.shows(/Timed Confirmation/), "Yes");
  await thread.shows(/Confirmed by user!/);
  assert.equal(await thread.settled(receipt), "✓ Handled by an extension");

  await thread.run("timed-select");
  await thread.press(await thread.shows(/Pick an option/), "Option B");
  await thread.shows(/Selected: Option B/);
});

test("status-line: the status is in /status, with no terminal codes", async () => {
  const thread = threadWith(system, "status-line");
  await thread.ask("hello");
  const status = await thread.status();
  assert.match(status, /\nExtensions: .*✓ Turn 1 complete/);
  assert.ok(!status.includes("\x1b"));
});

test("protected-paths: a write is blocked, and its notice is in the thread", async () => {
  system.script = calling("write", { path: ".env", content: "A=1" });
  const thread = threadWith(system, "protected-paths");
  await thread.say("set A");
  await thread.shows(/Blocked write to protected path/);
  await thread.waitForIdle(/^Output: .*is protected/);
  assert.ok(!existsSync(join(system.folder, ".env")));
});

test("pirate: a command changes the system prompt of its own thread", async () => {
  const thread = threadWith(system, "pirate");
  assert.equal((await thread.suggestions("run", "command", "pira"))[0].value, "pirate");
  await thread.run("pirate");
  await thread.shows(/Arrr! Pirate mode enabled!/);
  await thread.ask("ahoy");
  assert.match(system.requests.at(-1).raw, /PIRATE MODE/);
  await system.newThread().ask("hello");
  assert.doesNotMatch(system.requests.at(-1).raw, /PIRATE MODE/);
});

test("questionnaire: two questions are answered and submitted, and Stop gives it its own result", async () => {
  const options = (...labels) => labels.map((label) => ({ value: label, label }));
  system.script = calling("questionnaire", {
    questions: [
      { id: "size", prompt: "Which size?", options: options("Small", "Large") },
      { id: "name", prompt: "Which name?", options: options("Ada") },
    ],
  });
  const thread = threadWith(system, "questionnaire");
  await thread.say("ask");
  await answer(thread, /Which size/, "2. Large");
  await answer(thread, /Which name/, "2. Type something.");
  await answer(thread, /Your answer/, "Answer", "Grace");
  await answer(thread, /Ready to submit/, "Press Enter");
  await thread.waitForIdle(/^Output: .*2\. Large\n.*Grace/);

  await thread.say("again");
  await thread.until(() => thread.count(/Which size/) === 2);
  await thread.command("stop");
  await thread.waitForIdle(/^\*\*Stopped/);
  system.script = echoScript;
  await thread.ask("next");
  assert.match(system.requests.at(-1).raw, /User cancelled the questionnaire/);
});

test("plan-mode: its flag and its shortcut are commands, and a plan is carried out", async () => {
  const thread = threadWith(system, "plan-mode/index.ts");
  assert.equal((await thread.suggestions("run", "command", "--pl"))[0].value, "--plan");
  await thread.settled(await thread.run("--plan"));
  assert.match(await thread.status(), /Extensions: ⏸ plan/);
  await thread.run("ctrl+alt+p");
  await thread.shows(/Plan mode disabled/);
  await thread.run("plan");
  await thread.shows(/Plan mode enabled/);

  system.script = () => ({ text: "Plan:\n1. Measure the shelf\n2. Cut the board" });
  await thread.say("plan a shelf");
  await thread.shows(/what next/);
  assert.ok(!offeredTools().includes("write"));
  system.script = () => ({ text: "[DONE:1] [DONE:2]" });
  await answer(thread, /what next/, "Execute the plan (track progress)");
  await thread.waitForIdle(/^Execute the plan\./);
  // The extension keeps its last message for the next turn.
  await thread.say("thanks");
  await thread.waitForIdle(/Plan Complete/);
  assert.ok(offeredTools().includes("write"));
});

test("todo: the list is a screen", async () => {
  system.script = calling("todo", { action: "add", text: "Buy milk" });
  const thread = threadWith(system, "todo");
  await thread.ask("remember");
  const receipt = await thread.run("todos");
  await answer(thread, /0\/1 completed[^]*Buy milk/, "Cancel");
  assert.equal(await thread.settled(receipt), "✓ Handled by an extension");
});

test("tools: a tool is turned off in a list of settings", async () => {
  const thread = threadWith(system, "tools");
  await thread.run("tools");
  await answer(thread, /Tool Configuration/, "edit enabled");
  await answer(thread, /edit +disabled/, "Cancel");
  await thread.ask("hello");
  assert.deepEqual(
    ["bash", "edit"].filter((name) => offeredTools().includes(name)),
    ["bash"],
  );
});

test("preset: one is picked from a list, and another by its flag", async () => {
  const presets = { brief: { instructions: "BE BRIEF" }, reader: { tools: ["read"] } };
  writeFiles(system.agentDir, { "presets.json": JSON.stringify(presets) });
  const thread = threadWith(system, "preset");
  await thread.run("preset");
  const menu = await thread.shows(/Select Preset/);
  await answer(
    thread,
    /Select Preset/,
    buttonsOf(menu).find((label) => label.startsWith("reader")),
  );
  await thread.shows(/Preset "reader" activated/);
  await thread.run("--preset", "brief");
  await thread.shows(/Preset "brief" activated/);
  await thread.ask("hello");
  assert.match(system.requests.at(-1).raw, /BE BRIEF/);
});

test("qna: its draft is suggested, and Stop cancels the request behind its loader", async () => {
  const thread = threadWith(system, "qna");
  await thread.ask("hello");
  system.script = () => ({ text: "Q: Why?" });
  await thread.settled(await thread.run("qna"));
  await thread.shows(/suggests that you send:\nQ: Why\?/);

  const aborted = Promise.withResolvers();
  system.script = ({ signal }) => {
    signal.addEventListener("abort", () => aborted.resolve({ text: "" }));
    void thread.command("stop");
    return aborted.promise;
  };
  await thread.run("qna");
  await aborted.promise;
  await thread.shows(/^ℹ Cancelled/);
});

test("reload-runtime: a message that waits during the reload is read after it", async () => {
  const thread = threadWith(system, "reload-runtime", "dynamic-tools");
  system.script = calling("reload_runtime", {});
  await thread.say("reload");
  await thread.shows(/Reload requested/);
  system.script = calling("echo_session", { message: "hi" });
  assert.equal(await thread.ask("echo"), "Output: [session] hi");
  assert.equal(thread.count(/Registered dynamic tool/), 2);
  assert.equal(thread.count(/⚠/), 0);
});

test("structured-output: a result that ends the run is posted", async () => {
  system.script = calling("structured_output", { headline: "All good", summary: "It works", actionItems: ["Ship"] });
  const thread = threadWith(system, "structured-output");
  await thread.say("report");
  await thread.waitForIdle(/^ℹ All good\nIt works[^]*Ship/);
});

test("entry-renderer, bookmark, send-user-message, inline-bash, input-transform and trigger-compact", async () => {
  const names = ["entry-renderer", "bookmark", "send-user-message", "inline-bash", "input-transform"];
  const thread = threadWith(system, ...names, "trigger-compact");
  await thread.run("ask", "what time is it");
  await thread.waitForIdle(/^Read: what time is it/);
  await thread.run("status-card", "Deployed");
  await thread.shows(/^\[status\] Deployed/);
  await thread.run("bookmark", "here");
  await thread.shows(/Bookmarked as: here/);
  assert.equal(await thread.ask("two is !{expr 1 + 1}"), "Read: two is 2");
  await thread.say("ping");
  await thread.shows(/^ℹ pong/);
  await thread.run("trigger-compact");
  await thread.shows(/Compaction completed/);
});

test("custom-footer, modal-editor and shutdown-command: the thread says what needs the terminal", async () => {
  const thread = threadWith(system, "custom-footer", "modal-editor", "shutdown-command");
  await thread.run("footer");
  await thread.shows(/The extension modal.editor replaces the editor.*tiller open/);
  await thread.shows(/The extension custom.footer draws a footer.*tiller open/);
  await thread.run("quit");
  await thread.shows(/The extension shutdown.command asked pi to exit.*tiller open/);
  assert.equal(await thread.ask("still there?"), "Read: still there?");
});
