import assert from "node:assert/strict";
import { test } from "node:test";
import { thenShows } from "../../support/projects.ts";
import { sharedThread, system } from "../system.ts";

test("/export gives the session as a page, and /fork goes on from it in a new thread", async () => {
  const { thread, newlyRead } = await sharedThread();
  await thread.ask("remember the plan");
  const { files } = await thenShows(thread, () => thread.command("export"), /^The session so far/);
  const [, data] = /<script id="session-data"[^>]*>([^<]+)/.exec(Buffer.from(files[0].bytes).toString());
  assert.match(Buffer.from(data, "base64").toString(), /remember the plan/);

  const { content } = await thenShows(thread, () => thread.command("fork", { prompt: "an aside" }), /^Forked into/);
  const fork = await thread.threadOf({ id: /<#(\d+)>/.exec(content)[1] });
  await fork.waitForIdle(/^Read: [^]*an aside/);
  assert.deepEqual([fork.read.slice(-2), newlyRead()], [["remember the plan", "an aside"], ["remember the plan"]]);
});

test("after /compact the model gets a summary in place of the history", async () => {
  const { thread } = await sharedThread();
  await thread.ask("a long story");
  await thread.ask("and its end");
  const { script } = system;
  system.script = () => ({ text: "THE SUMMARY" });
  assert.match(await thread.outcome("compact"), /^✓ Compacted from/);
  system.script = script;
  await thread.ask("go on");
  assert.match(system.requests.at(-1).raw, /THE SUMMARY/);
  assert.doesNotMatch(system.requests.at(-1).raw, /a long story/);
});
