import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { eventually } from "../support/basics.ts";
import { useSystem } from "../support/system.ts";

// The system's own programs need a desktop session. These record that they are being held.
const programs = mkdtempSync(join(tmpdir(), "tiller-awake-"));
const claim = join(programs, "held");
for (const name of ["systemd-inhibit", "caffeinate"]) {
  writeFileSync(join(programs, name), `#!/bin/sh\n: > '${claim}'\ncat\nrm '${claim}'\n`, { mode: 0o755 });
}
after(() => rmSync(programs, { recursive: true }));

const system = await useSystem({ env: { PATH: programs + delimiter + process.env.PATH } });

const loseMemory = (thread) =>
  system.edge.miniflare.unsafeEvictDurableObject("pi-tiller", "Thread", { name: thread.id, webSockets: "hibernate" });

/** The thread has shown everything, but Discord's last answer may still be on its way to the object. */
const atRest = (thread) =>
  eventually(async () => {
    const probe = await system.probe(thread);
    return probe.alarm === null && probe;
  });

test("the machine is kept awake during a run, and not after it", async () => {
  const thread = system.newThread();
  const command = system.longCommand("awake");
  assert.ok(!existsSync(claim));
  await thread.say(command.prompt);
  await command.started();
  await eventually(() => existsSync(claim));
  await command.finish();
  await eventually(() => !existsSync(claim));
});

test("a resting thread has no alarm, keeps no message, and wakes with its socket after losing its memory", async () => {
  const thread = system.newThread();
  await thread.say("before");
  await thread.rests(/^Read: before$/);
  const { life, rows } = await atRest(thread);
  assert.deepEqual([...new Set(rows.map(({ tbl }) => tbl))], ["cells", "seen"]);

  const { connections } = system.proxy;
  await loseMemory(thread);
  await thread.say("after");
  await thread.rests(/^Read: after$/);
  assert.notEqual((await atRest(thread)).life, life);
  assert.equal(system.proxy.connections, connections);
  assert.deepEqual(thread.read, ["before", "after"]);
});

test("a Thread that loses its memory during a run goes on with it", async () => {
  const thread = system.newThread();
  const command = system.longCommand("amnesia");
  await thread.say(command.prompt);
  const progress = await thread.shows(/^\*\*Working.*\n▸ bash/);
  await command.started();
  const steer = await thread.say("steer");
  const { life, alarm } = await system.probe(thread);
  assert.notEqual(alarm, null);
  await loseMemory(thread);
  assert.notEqual((await system.probe(thread)).life, life);
  await thread.press(progress, "Stop");
  await thread.becomes(steer, /Returned unread/);
});

test("a socket that is silently dead is found by both ends, and the message waits and is read", async () => {
  const thread = system.newThread();
  await thread.say("before");
  await thread.rests(/^Read: before$/);
  system.proxy.isOff = true;
  system.proxy.freeze();
  const receipt = await thread.say("into the void");
  await thread.becomes(receipt, /Waiting for \*\*.+\*\* to connect/);
  assert.deepEqual(await (await fetch(`${system.edge.url}/health`)).json(), { ok: true, machines: 0 });
  system.proxy.isOff = false;
  await thread.rests(/^Read: into the void$/);
  assert.deepEqual(thread.read, ["before", "into the void"]);
});
