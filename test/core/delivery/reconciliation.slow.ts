// The edge or the machine has lost or damaged what it stored.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
await system.discord.gateway.connected();
const [edgeData, sessions] = ["edge", "sessions"].map((name) => join(system.home, name));
const sessionFileOf = (thread) => join(sessions, `${thread.id}-0.jsonl`);

async function whileEdgeIsOff(change) {
  await system.edge.stop();
  change();
  await system.startEdge();
  await system.discord.gateway.connected();
}

async function whileWorkerIsOff(change) {
  await system.worker.stop();
  await change();
  await system.startWorker();
}

for (const isWorkerRestarted of [false, true])
  test(`a restored edge runs nothing twice and says so, ${isWorkerRestarted ? "with a new worker" : "while the worker runs"}`, async () => {
    const [thread, backup, log] = [system.newThread(), join(system.root, "backup"), `ran-${isWorkerRestarted}.txt`];
    await thread.ask("before");
    await whileWorkerIsOff(async () => {
      await thread.say(`$ echo once >> ${log}`);
      await whileEdgeIsOff(() => cpSync(edgeData, backup, { recursive: true }));
    });
    await thread.waitForIdle(/^Output/);
    await thread.command("clear");
    await thread.waitForReaction(thread.write("after the clear"), "✅");
    await thread.waitForIdle(/^Read: after the clear/);

    const restore = () =>
      whileEdgeIsOff(() => {
        rmSync(edgeData, { recursive: true });
        cpSync(backup, edgeData, { recursive: true });
        rmSync(backup, { recursive: true });
      });
    await (isWorkerRestarted ? whileWorkerIsOff(restore) : restore());
    await thread.shows(/restored from a backup/);
    assert.equal(await thread.ask("now"), "Read: now");
    assert.deepEqual(system.modelSaw(), ["after the clear", "now"]);
    assert.deepEqual([readFileSync(join(system.folder, log), "utf8"), thread.count(/^Output/)], ["once\n", 1]);
  });

test("after the edge's data is deleted, a plain message in an old thread goes on with its history", async () => {
  const thread = await system.general.open("earlier");
  await thread.waitForIdle(/^Read: earlier/);
  await whileEdgeIsOff(() => rmSync(edgeData, { recursive: true }));
  thread.write("later");
  await thread.waitForIdle(/^Read: later/);
  assert.deepEqual(system.modelSaw(), ["earlier", "later"]);
});

test("a bad line, a missing file and a truncated record are each reported, and what is readable is kept", async () => {
  const [damaged, missing, truncated] = [system.newThread(), system.newThread(), system.newThread()];
  for (const thread of [damaged, damaged, damaged, missing, truncated]) await thread.ask(`m${thread.read.length}`);
  await whileWorkerIsOff(() => {
    writeFileSync(sessionFileOf(damaged), readFileSync(sessionFileOf(damaged), "utf8").replace('"Read: m1"', '"\0'));
    rmSync(sessionFileOf(missing));
    writeFileSync(join(system.home, "threads", `${truncated.id}.json`), '{"title":');
  });
  for (const [thread, notice, saw] of [
    [damaged, /1 of its entries is lost/, ["m0", "m1", "m2", "next"]],
    [missing, /session file is missing/, ["next"]],
    [truncated, /record on the machine was missing or damaged/, ["m0", "next"]],
  ]) {
    await thread.ask("next");
    assert.deepEqual([system.modelSaw(), thread.count(notice)], [saw, 1]);
  }
});

test("while the disk is full a message waits and says so, and nothing is marked read that is not on disk", async (t) => {
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=1m", "tmpfs", sessions]).status !== 0)
    return t.skip("it needs the right to mount a small file system");
  t.after(() => execFileSync("umount", ["--lazy", sessions]));
  const thread = system.newThread();
  await thread.ask("first");
  assert.throws(() => writeFileSync(join(sessions, "filler"), Buffer.alloc(2 ** 20)), { code: "ENOSPC" });
  const long = "xxx ".repeat(1_250).trim();
  const receipt = await thread.say(long);
  await thread.becomes(receipt, /⏳ Waiting for free space/);
  assert.deepEqual(thread.read, ["first"]);
  rmSync(join(sessions, "filler"));
  await thread.waitForIdle(/^Read: xxx/);
  assert.deepEqual(
    [thread.read, system.modelSaw()],
    [
      ["first", long],
      ["first", long],
    ],
  );
});

test("a post of another installation with the same bot warns the owner at once", async () => {
  const { world } = system.discord;
  const thread = system.newThread();
  await thread.ask("hello");
  assert.equal(thread.count(/Another installation/), 0);
  const own = thread.channel.messages.findLast(({ nonce }) => nonce).nonce;
  world.create(
    thread.channel,
    { content: "Working", components: [], flags: 0 },
    {},
    `1.1-${own.endsWith("aa") ? "bb" : "aa"}`,
  );
  assert.deepEqual((await thread.shows(/Another installation/)).pinged, [`<@${world.owner.id}>`]);
  assert.match((await (await fetch(`${system.edge.url}/health`)).json()).warning, /Another installation/);
});
