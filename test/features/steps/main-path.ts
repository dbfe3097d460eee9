import assert from "node:assert/strict";
import { test } from "node:test";
import { thenShows } from "../../support/projects.ts";
import { sharedThread, system } from "../system.ts";

test("Steps privately shows all of a run's steps and remarks, without the cd before a command", async () => {
  const { thread } = await sharedThread();
  const reads = Array.from({ length: 30 }, () => ({ name: "read", args: { path: "a.txt" } }));
  const turns = [
    { tools: reads },
    {
      text: "Now the tests.",
      tools: [{ name: "bash", args: { command: `cd "${"./".repeat(60)}" && echo broken; false` } }],
    },
    { text: "Read: all of it" },
  ];
  system.script = () => turns.shift();
  const progress = await thenShows(thread, () => thread.ask("look around"), /^\*\*Done\*\* in .*\n-# 23 earlier steps/);
  assert.match(progress.content, /✕ bash `echo broken; false`/);

  const { original: list } = await thread.press(progress, "Steps");
  await thread.becomes(list, /^\*\*31 steps\*\* · page 1 of 2\n✓ read `a\.txt`\n/);
  assert.ok(list.flags & 64);
  await thread.press(list, "Next");
  await thread.becomes(list, /page 2 of 2\n[^]*> Now the tests\.\n✕ bash `echo broken; false`\n```\nbroken\n/);
});
