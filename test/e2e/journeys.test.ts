// Whole journeys, judged by the thread as a person reads it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { latestWords } from "../support/basics.ts";
import { useSystem } from "../support/system.ts";

const system = await useSystem({ isPublic: false, settings: { TILLER_PING_AFTER: "0" } });
const { world, gateway } = system.discord;
await gateway.connected();

test("start a task, correct it a second later, and again in the middle of a tool", async () => {
  const command = system.longCommand("build");
  const turns = [
    () => ({ tools: [{ name: "bash", args: { command: command.prompt.slice(2) } }] }),
    (request) => ({ text: `Renamed. Your last word was "${latestWords(request).join()}".` }),
  ];
  system.script = (request) => turns.shift()(request);
  const gap = system.hooks.hold("before_agent_start");

  const thread = await system.general.mention("rename getUser to fetchUser");
  await gap.reached();
  await thread.shows(/^\*\*Working/);
  thread.write("no, to loadUser");
  await gap.untilQueued();
  await gap.release();
  await command.started();
  await thread.wears(thread.write("and keep an alias"), "⏳");
  await command.finish();
  await thread.rests(/> Done in/);

  assert.deepEqual(system.modelSaw(), ["rename getUser to fetchUser", "no, to loadUser", "and keep an alias"]);
  await thread.readsAs([
    /^pi: \*\*Done\*\* in .*\n✓ bash `.*` · .* s\n-# scripted · 220 tokens · \$0\.00 · context 0% full$/,
    "you: no, to loadUser [✅]",
    "you: and keep an alias [✅]",
    'pi: Renamed. Your last word was "and keep an alias".',
    /^pi: <@\d+> Done in /,
  ]);
});

test("start a long task, walk away, and be pinged only when it ends", async () => {
  const command = system.longCommand("migrate");
  const turns = [
    { tools: [{ name: "bash", args: { command: "ls" } }] },
    { text: "Now the slow part.", tools: [{ name: "bash", args: { command: command.prompt.slice(2) } }] },
    { text: "The tests are migrated." },
    { text: "The docs too." },
  ];
  system.script = () => turns.shift();
  const thread = await system.general.mention("migrate the tests");
  await command.started();
  await thread.say("then the docs", "queue");
  await system.restartEdge();
  await command.finish();
  await thread.rests(/> Done in/);

  await thread.readsAs([
    /^pi: \*\*Done\*\* in .*\n✓ bash `ls`.*\n✓ bash/,
    "pi: **you**\n> then the docs\n-# ✓ Read by pi",
    "pi: The tests are migrated.",
    /^pi: \*\*Done\*\* in/,
    "pi: The docs too.",
    /^pi: <@\d+> Done in /,
  ]);
  assert.deepEqual(
    thread.channel.messages.map(({ pinged }) => pinged.join()),
    ["", "", "", "", "", `<@${world.owner.id}>`],
  );
});
