// What an extension can ask of its host: reloading, replacing the session, screens, widgets and long texts.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { answer } from "../../support/examples.ts";
import { writeFiles } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";

const SECRET = `sk-${"0123456789".repeat(20)}`;

function extension(pi) {
  const command = (name, handler) => pi.registerCommand(name, { handler: (args, ctx) => handler(ctx, args) });
  const firstMessage = (ctx) => ctx.sessionManager.getBranch().find(({ message }) => message?.role === "user").id;
  const screen = (ctx, build) =>
    ctx.ui.custom((tui, _theme, keys, done) => build({ tui, keys, done })).then((got) => ctx.ui.notify(`Got ${got}`));
  pi.registerFlag("mood", { type: "string" });
  command("mood", (ctx) => ctx.ui.notify(`The mood is ${pi.getFlag("mood")}`));
  command("again", (ctx) => ctx.reload());
  command("widget", (ctx) => ctx.ui.setWidget("w", () => ({ render: (width) => ["─".repeat(width), "3 jobs"] })));
  command("branch", (ctx) => ctx.fork(firstMessage(ctx)));
  command("back", (ctx) => ctx.navigateTree(firstMessage(ctx)));
  command("switch", (ctx) => ctx.switchSession("/other.jsonl"));
  command("fresh", (ctx) =>
    ctx.newSession({
      setup: (file) => file.appendMessage({ role: "user", content: "The background", timestamp: 0 }),
      async withSession(next) {
        await next.sendUserMessage(`${"A long task. ".repeat(600)}The end.`);
        ctx.ui.notify("The task is done");
      },
    }),
  );
  command("halt", async (ctx) => {
    ctx.abort();
    await ctx.waitForIdle();
    ctx.ui.notify(`Idle: ${ctx.isIdle()}`);
  });
  command("long", (ctx) => ctx.ui.select("Which?", ["Keep", `${"Remove this. ".repeat(10)}It cannot be undone`]));
  command("xml", () =>
    pi.sendMessage({ customType: "x", display: true, content: '<job id="7"><state>done &amp; dusted</state></job>' }),
  );
  command("vim", (ctx) => screen(ctx, ({ tui }) => tui.stop()));
  command("secret", (ctx) =>
    screen(ctx, ({ keys, done }) => ({
      render: (width) => [`The key is ${globalThis.process.env.SOME_KEY}`.slice(0, width), "ctrl+c closes this"],
      handleInput: (data) => keys.matches(data, "tui.select.cancel") && done("closed"),
    })),
  );
  command("moving", (ctx) => {
    let target = "the cache";
    pi.events.on("move", () => (target = "everything"));
    void screen(ctx, ({ done }) => ({
      render: () => [`Delete ${target}?`],
      handleInput: (data) => data === "\r" && done(target),
    }));
  });
  command("move", () => pi.events.emit("move"));
}

const system = await useSystem({
  env: { SOME_KEY: SECRET },
  projectsIn({ agentDir }) {
    writeFiles(agentDir, { "extensions/probe.js": `module.exports = ${extension}` });
    return [{ approvals: true }];
  },
});
const thread = system.newThread();
const run = async (name, args) => thread.settled(await thread.run(name, args));

test("after two reloads there are new commands, and receipts, steering, approvals and widgets still work", async () => {
  await thread.ask("first");
  await run("widget");
  assert.match(await thread.status(), /Extensions: 3 jobs/);
  const added = `module.exports = (pi) => pi.registerCommand("added", { handler: (_, { ui }) => ui.notify("Hello") });`;
  writeFiles(system.agentDir, { "extensions/added.js": added });
  await run("again");
  await run("again");
  assert.doesNotMatch(await thread.status(), /3 jobs/);
  await run("added");
  await thread.shows(/^ℹ Hello$/);

  await thread.say("$ true");
  await thread.shows(/May pi use/);
  const receipts = [await thread.say("one"), await thread.say("two")];
  // A command is passed to pi after the messages before it, so both steers are in pi's queue when it has run.
  await run("widget");
  await answer(thread, /May pi use/, "Allow once");
  await thread.waitForIdle(/^Read: one \| two$/);
  for (const receipt of receipts) assert.match(await thread.settled(receipt), /^✓ Read/);
  assert.match(await thread.status(), /Extensions: 3 jobs/);
});

test("a reload does not load what a project has gained without being trusted", async () => {
  writeFiles(system.folder, { ".pi/extensions/new.js": `module.exports = (pi) => pi.registerCommand("new", {});` });
  await run("again");
  await thread.shows(/not trusted yet/);
  assert.match(await run("new"), /no such skill, template or command/);
  rmSync(join(system.folder, ".pi"), { recursive: true });
});

test("a reload is refused during a run, and an extension can abort the run and wait for its end", async () => {
  await thread.say("$ echo wait");
  await thread.shows(/May pi use[^]*echo wait/);
  await run("again");
  await thread.shows(/cannot reload while it works/);
  await run("halt");
  await thread.shows(/^ℹ Idle: true/);
  await thread.waitForIdle(/^\*\*Stopped/);
});

test("what would replace the session names the command for it, and keeps the text that was prepared", async () => {
  for (const name of ["branch", "back", "switch", "fresh"]) await run(name);
  await thread.shows(/^ℹ The extension probe asked to fork .*use \/fork, and pick "first"/);
  await thread.shows(/^ℹ The extension probe asked to go back .*use \/fork, and pick "first"/);
  await thread.shows(/^ℹ The extension probe asked to switch .*use \/resume/);
  await thread.shows(/^ℹ The extension probe asked to start a new session.*use \/clear/);
  await thread.shows(/^ℹ The background$/);
  const textOf = ({ content, files }) => content + files.map(({ bytes }) => Buffer.from(bytes)).join("");
  await thread.until(() => thread.channel.messages.some((message) => textOf(message).includes("The end.")));
  assert.equal(thread.count(/The task is done/), 0);
});

test("a long option is shown whole, and a message in XML as labelled lines", async () => {
  await thread.run("long");
  await answer(thread, /It cannot be undone/, "Cancel");
  await run("xml");
  await thread.shows(/^id: 7\nstate: done & dusted$/);
});

test("a screen hides secrets, offers the keys that it names, and says when it needs a real terminal", async () => {
  await thread.run("secret");
  await answer(thread, /The key is \\?\[hidden/, "Press Ctrl+C");
  await thread.shows(/^ℹ Got closed/);
  await run("vim");
  await thread.shows(/extension probe opened a screen .*hands the terminal to another program.*tiller open/);
});

test("Enter is not pressed on a screen that has changed, and Cancel closes one that ignores Escape", async () => {
  await run("moving");
  await thread.shows(/Delete the cache/);
  await run("move");
  await answer(thread, /Delete the cache/, "Press Enter");
  await thread.shows(/The screen had changed/);
  await answer(thread, /Delete everything/, "Cancel");
  await thread.until(() => thread.count(/^ℹ Got undefined/) === 2);
});

test("problems in loading are reported once, and a flag is kept, although the session is opened again", async () => {
  await run("--mood", "calm");
  writeFiles(system.agentDir, {
    "extensions/broken.js": `throw new Error("a typo");`,
    "skills/vague/SKILL.md": "---\nname: vague\n---\nNo description.",
  });
  for (const count of [1, 2]) {
    await thread.command("clear");
    await run("mood");
    await thread.until(() => thread.count(/^ℹ The mood is calm/) === count);
  }
  assert.deepEqual(
    [/broken\.js.*a typo/, /SKILL\.md.*description/].map((each) => thread.count(each)),
    [1, 1],
  );
});
