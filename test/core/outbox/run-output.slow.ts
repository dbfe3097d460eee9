// What a run looks like, under Discord's real rate limits.
import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { REAL_LIMITS } from "../../../src/playground/discord/rate-limits.ts";
import { echoScript } from "../../support/basics.ts";
import { system } from "../../support/systems/gateway.ts";

const { world, buckets } = system.discord;

const toolResults = ({ messages }) => messages.filter(({ role }) => role === "tool").length;

/** Returns the memory in use after garbage collection. The hook extension evaluates this function in the worker. */
async function bytesHeld() {
  process.getBuiltinModule("v8").setFlagsFromString("--expose-gc");
  const collect = process.getBuiltinModule("vm").runInNewContext("gc");
  // A buffer's memory is freed one collection later than the object that owns it.
  for (let round = 0; round < 2; round++) await collect({ type: "major", execution: "async" });
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

describe("the output of a run", () => {
  before(async () => {
    Object.assign(buckets, { limits: REAL_LIMITS, refused: 0 });
    await system.changeSettings({ TILLER_PING_AFTER: "0", TILLER_DISCORD_RATE: String(REAL_LIMITS.global.calls) });
  });

  test("the answer streams as a preview, and is replaced by the stored result", async () => {
    const seen = Promise.withResolvers();
    system.script = () => ({
      text: (async function* () {
        yield "The first half, ";
        await seen.promise;
        yield "and the second.";
      })(),
    });
    const thread = await system.general.mention("write");
    const progress = await thread.shows(/^\*\*Working[^]*The first half,$/);
    seen.resolve();
    await thread.waitForIdle(/^The first half, and the second\.$/);
    assert.doesNotMatch(progress.content, /first half/);
  });

  test("forty steps are one message, the footer has the totals, and only the author is pinged, once, at the end", async () => {
    system.model.configure(system.agentDir, {
      contextWindow: 100_000,
      cost: { input: 10, output: 0, cacheRead: 0, cacheWrite: 0 },
    });
    system.script = (request) => {
      const step = toolResults(request);
      if (step === 40) return { text: `@everyone <@${world.owner.id}> <@&1> done`, tokens: 24_990 };
      const tool =
        step === 39 ? { name: "read", args: { path: "missing.ts" } } : { name: "bash", args: { command: ":" } };
      return { tools: [tool], tokens: 990 };
    };
    const thread = await system.general.mention("work");
    await thread.waitForIdle(/\n-# <@\d+>$/);
    const [progress, answer, ...more] = thread.channel.messages;
    assert.match(
      progress.content,
      /^\*\*Done\*\* in .+\n-# 32 earlier steps\n(✓ bash `:` · [\d.]+ s\n){7}✕ read `missing\.ts` · [\d.]+ s\n[^]*\n-# scripted · 65\.0k tokens · \$0\.65 · context 25% full$/,
    );
    assert.deepEqual([progress.pinged, [...new Set(answer.pinged)], more], [[], [`<@${world.owner.id}>`], []]);
    assert.equal(buckets.refused, 0);
  });

  test("a retry and a compaction are listed among the steps", async () => {
    const turns = [{ status: 503, error: "overloaded" }, { text: "First.", tokens: 99_000 }, { text: "A summary." }];
    system.script = () => turns.shift() ?? { text: "A summary." };
    const thread = await system.general.mention("work");
    await thread.waitForIdle(/\n-# <@\d+>$/);
    assert.match(thread.shown[0], /✓ retry 1 of 1 `.*overloaded.*`.*\n✓ compaction/);
  });

  test("a tool that prints 100 MB leaves a short tail, and none of it stays in memory", async () => {
    system.script = (request) => (toolResults(request) === 0 ? echoScript(request) : { text: "Printed." });
    const thread = system.newThread();
    const [start, end] = [thread.hold("before_agent_start"), thread.hold("agent_end")];
    await thread.say("$ yes 'a line of output' | head -c 102000000; echo the last line");
    const bytesBefore = await start.run(bytesHeld);
    await start.release();
    const bytesAfter = await end.run(bytesHeld);
    await end.release();
    await thread.waitForIdle(/^Printed\.$/m);
    assert.match(thread.shown[1], /```\n(a line of output\n){3}the last line\n```/);
    assert.ok(thread.shown.join("").length < 600);
    assert.ok(bytesAfter - bytesBefore < 20e6, `${bytesAfter - bytesBefore} bytes more are held`);
  });

  test("a key in the worker's environment is kept out of a command's tail", async () => {
    system.script = (request) => (toolResults(request) === 0 ? echoScript(request) : { text: "Printed." });
    const thread = await system.general.mention("$ echo key=$SOME_API_KEY; false");
    await thread.waitForIdle(/^Printed\.$/m);
    assert.match(thread.shown[0], /key=\[hidden\]/);
  });

  test("a long answer is split between blocks with its fence reopened, and a very long one is a file", async () => {
    const code = Array.from({ length: 200 }, (_, line) => `const line${line} = ${line};`).join("\n");
    system.script = () => ({ text: `\`\`\`ts\n${code}\n\`\`\`` });
    const thread = await system.general.mention("write code");
    await thread.waitForIdle(/\n-# <@\d+>$/);
    const parts = thread.shown.slice(1).map((part) => /^```ts\n([^]*)\n```(\n-# <@\d+>)?$/.exec(part)[1]);
    assert.deepEqual([parts.length, parts.join("\n")], [3, code]);

    const essay = "A paragraph.\n\n".repeat(2_000).trim();
    system.script = () => ({ text: essay });
    thread.write("write an essay");
    const { files } = await thread.shows(/The whole answer is in the file/);
    assert.equal(Buffer.from(files[0].bytes).toString(), essay);
  });
});
