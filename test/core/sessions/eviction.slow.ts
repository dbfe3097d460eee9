// The periodic sweep of the session pool, which evicts idle sessions and lets the machine sleep again.
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { useSystem } from "../../support/system.ts";

// The real sleep inhibitors need a desktop session. These scripts create a file for as long as they run.
const programs = mkdtempSync(join(tmpdir(), "tiller-awake-"));
const marker = join(programs, "held");
for (const name of ["systemd-inhibit", "caffeinate"]) {
  writeFileSync(join(programs, name), `#!/bin/sh\n: > '${marker}'\ncat\nrm '${marker}'\n`, { mode: 0o755 });
}
after(() => rmSync(programs, { recursive: true }));

const system = await useSystem({
  pool: { idleMs: 200, size: 100 },
  env: { PATH: programs + delimiter + process.env.PATH },
});

const evicted = (thread, times = 1) => thread.until(() => thread.saw("session_shutdown").length >= times);

test("the machine is kept awake during a run, and not after it", async () => {
  const thread = system.newThread();
  const command = system.longCommand("awake");
  assert.ok(!existsSync(marker));
  await thread.say(command.prompt);
  await command.started();
  await eventually(() => existsSync(marker));
  await command.finish();
  await eventually(() => !existsSync(marker));
});

test("an evicted session comes back from its file with its history", async () => {
  const thread = system.newThread();
  await thread.say("remember this");
  await evicted(thread);
  await thread.say("and this");
  await thread.waitForIdle(/^Read: and this$/);
  assert.equal(thread.saw("session_start").length, 2);
  assert.deepEqual(system.modelSaw(), ["remember this", "and this"]);
  assert.equal(thread.count(/^Read: remember this$/), 1);
});

test("a session in the gap is never evicted", async () => {
  // An extension starts this run, so the driver has no pending message and only the busy flag protects the session.
  const thread = system.newThread();
  const [command, gap] = [thread.hold("command"), thread.hold("before_agent_start")];
  const receipt = await thread.run("hook");
  await command.run(({ pi }) => void pi.sendUserMessage("from an extension"));
  await gap.reached();
  await command.release();
  await thread.becomes(receipt, /Handled/);

  // This thread becomes idle later, so the sweep that evicts it has already skipped the first thread.
  const witness = system.newThread();
  await witness.say("idle");
  await evicted(witness);

  await gap.release();
  await evicted(thread);
  assert.deepEqual(system.modelSaw(), ["from an extension"]);
  await thread.waitForIdle(/^Read: from an extension$/);
});

test("a message that arrives while its session is being evicted is kept", async () => {
  const thread = system.newThread();
  const shutdown = thread.hold("session_shutdown");
  await thread.say("first");
  await shutdown.reached();
  await thread.say("second");
  await shutdown.release();
  await thread.waitForIdle(/^Read: second$/);
  assert.deepEqual(thread.read, ["first", "second"]);
});
