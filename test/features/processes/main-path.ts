import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedThread, system } from "../system.ts";

test("/ps lists a background process, and its Stop ends it", async () => {
  const { thread } = await sharedThread();
  const [pid] = /\d+/.exec(await thread.ask("$ sleep 600 > /dev/null 2>&1 & echo $!"));
  const { original: list } = await thread.command("ps");
  await thread.becomes(list, /^\*\*1 background process\*\*\n`sleep 600`/);
  await thread.press(list, "Stop");
  await thread.becomes(list, /^✓ The process has ended\.\nNo background processes/);
  assert.match(await thread.ask(`$ kill -0 ${pid}`), /No such process/);
});

test("a background command that fails is reported in the thread, and to pi with its next message", async () => {
  const { thread } = await sharedThread();
  assert.equal(
    await thread.ask("$ mkfifo /tmp/go$$; ln -sf /tmp/go$$ built; (cat built; exit 3) & echo started"),
    "Output: started",
  );
  await thread.command("sh", { command: "echo port in use > built; rm $(readlink built) built" });
  await thread.shows(
    /^\*\*A background command failed\.\*\* `.*cat built; exit 3.*` ended with exit code 3\.\n```\n[^]*port in use/,
  );
  await thread.ask("what happened?");
  assert.match(
    system.modelSaw().join("\n"),
    /background has failed with exit code 3.*\n.*port in use[^]*what happened\?$/,
  );
});
