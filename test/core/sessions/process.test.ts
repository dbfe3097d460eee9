// What a session process is given, and when it ends.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { allEnded, installFaultyExtension, pidFrom } from "../../support/sessions.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();

installFaultyExtension(system);

test("a session process works in its thread's folder, has no token, and ends with /clear", async () => {
  const thread = system.newThread();
  const pid = await pidFrom(thread);
  assert.ok(thread.shown.some((text) => text.replaceAll("\\", "").endsWith(`in ${system.folder}`)));
  if (process.platform === "linux") assert.ok(!readFileSync(`/proc/${pid}/environ`, "utf8").includes(system.token));
  if (process.platform === "linux")
    assert.match(readFileSync(`/proc/${pid}/environ`, "utf8"), /MALLOC_TRIM_THRESHOLD_=/);
  assert.equal(await thread.ask("$ echo ${MALLOC_TRIM_THRESHOLD_:-not inherited}"), "Output: not inherited");
  await thread.settled(await thread.run("tick"));
  const [, server] = /Output: (\d+)/.exec(await thread.ask("$ setsid sleep 600 & echo $!"));
  await thread.command("clear");
  await allEnded(pid, Number(server));
  assert.equal(await thread.ask("afresh"), "Read: afresh");
  assert.equal(thread.count(/⚠/), 0);
});
