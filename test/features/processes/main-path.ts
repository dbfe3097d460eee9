import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedThread } from "../system.ts";

test("/ps lists a background process, and its Stop ends it", async () => {
  const { thread } = await sharedThread();
  const [pid] = /\d+/.exec(await thread.ask("$ sleep 600 > /dev/null 2>&1 & echo $!"));
  const { original: list } = await thread.command("ps");
  await thread.becomes(list, /^\*\*1 background process\*\*\n`sleep 600`/);
  await thread.press(list, "Stop");
  await thread.becomes(list, /^✓ Stopped\.\nNo background processes/);
  assert.match(await thread.ask(`$ kill -0 ${pid}`), /No such process/);
});
