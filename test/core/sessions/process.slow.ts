// One thread's crash or hang, beside another thread's run.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, isAlive } from "../../support/basics.ts";
import { installFaultyExtension, pidFrom, startNeighbour } from "../../support/sessions.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();

installFaultyExtension(system);

test("an extension that throws in a timer, exits or spins ends only its own thread's process", async () => {
  const neighbour = await startNeighbour(system, "neighbour");
  const thread = system.newThread();
  const first = await pidFrom(thread);
  await thread.run("reject");
  await thread.shows(/pi goes on, although the extension \S+faulty\.js threw "nobody catches this"/);
  assert.equal(await pidFrom(thread), first);

  await thread.run("throw");
  await thread.shows(/pi process crashed: the extension \S+faulty\.js threw ".*JSON/);
  assert.ok(!isAlive(first));
  await thread.run("exit");
  await thread.shows(/pi process was ended by the extension \S+faulty\.js, with exit code 7/);

  const marker = join(system.root, "spinning");
  await thread.say(`$ spin ${marker}`);
  await eventually(() => existsSync(marker));
  const unread = await thread.say("never read");
  await thread.command("stop");
  await thread.waitForIdle(/^\*\*Stopped/);
  assert.match(unread.content, /Returned unread by Stop/);
  assert.equal(thread.count(/did not stop when it was asked to, and was ended/), 1);

  assert.equal(await thread.ask("again"), "Read: again");
  assert.deepEqual(thread.read, [`$ spin ${marker}`, "again"]);
  await neighbour.finish();
});

test("autocomplete and /ps are answered although the process that was asked ends first", async () => {
  const thread = system.newThread();
  const first = await pidFrom(thread, "exit-on-call", "listening");
  const choices = await thread.suggestions("run", "command", "exit-on");
  assert.deepEqual(
    choices.map(({ value }) => value),
    ["exit-on-call"],
  );
  assert.ok(!isAlive(first));

  const second = await pidFrom(thread, "exit-on-call", "listening");
  const listing = await eventually(async () => {
    const { original } = await thread.command("ps");
    await thread.until(() => original.content !== "");
    // On a loaded machine, the process can take longer to end than a query may wait.
    return /not responding|in time/.test(original.content) ? null : original.content;
  });
  assert.equal(listing, "No background processes are running in this thread.");
  assert.ok(!isAlive(second));
});
