// Each of the three parties of a move dies at each of its steps.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { writeFiles } from "../../support/repo.ts";
import {
  addMachine,
  beginMove,
  hubRows,
  laptop,
  move,
  newGate,
  openThread,
  readOn,
  setCheckoutHook,
  setOnline,
  settlesOn,
  system,
} from "./machines.ts";

const server = await addMachine("server");
const [listing, step, unpacking] = ["listing", "step", "unpacking"].map(newGate);
setCheckoutHook(server, unpacking.command);

/** git on the source runs this monitor whenever it lists files, in the steps `inspect` and `pack`. */
const WORK = [
  "head -c 1200000 /dev/urandom > data && git add . && git commit -qm Data && echo uncommitted > a.txt",
  `printf '#!/bin/sh\\n%s\\nexit 1\\n' "$(cat "${system.pipes}/monitor")" > .git/monitor && chmod +x .git/monitor`,
  "git config core.fsmonitor .git/monitor",
].join(" && ");
const STATE = "$ git rev-parse HEAD; cksum data a.txt";
writeFiles(system.pipes, { monitor: listing.command });

const orderIs = (name) =>
  eventually(async () => (await hubRows("moves")).some(({ value }) => JSON.parse(value).order.step === name));
const notSystem = (text) => !text.startsWith("Your ");

/** Resolves when the worker has been killed, and its successor has connected. */
async function restart(machine) {
  const statusOf = () => JSON.parse(readFileSync(machine.home.workerStatus, "utf8"));
  const { pid } = statusOf();
  machine.kill();
  await eventually(() => statusOf().pid !== pid && statusOf().connection === "connected");
}

const parties = { source: () => restart(laptop), target: () => restart(server), edge: () => system.restartEdge() };

for (const [party, die] of Object.entries(parties))
  test(`the ${party} dies at every step, and the thread arrives whole`, async () => {
    const thread = await openThread(WORK);
    const before = await thread.ask(STATE);
    const sent = [];
    const dieAndWrite = async (name) => {
      await die();
      sent.push(name);
      await thread.say(name);
    };

    listing.close();
    unpacking.close();
    const outcome = await beginMove(thread, server);
    await listing.reached();
    await dieAndWrite("inspecting");

    // The target is away from its check until the source's gate is closed again.
    setOnline(server, false);
    listing.open();
    await orderIs("check");
    listing.close();
    setOnline(server, true);
    await orderIs("pack");
    await listing.reached();
    await dieAndWrite("packing");

    listing.open();
    await unpacking.reached();
    await dieAndWrite("receiving");

    setOnline(laptop, false);
    unpacking.open();
    assert.match(await outcome(), /now on \*\*server/);
    await orderIs("release");
    assert.ok(laptop.has(thread));
    const dead = dieAndWrite("releasing");
    setOnline(laptop, true);
    await dead;

    await thread.waitForIdle(/^Read: .*releasing/);
    await settlesOn(thread, server, laptop);
    assert.deepEqual(readOn(server, thread).slice(2).filter(notSystem), sent);
    assert.equal(await thread.ask(STATE), before);
  });

test("each party is killed while the run finishes its step, and the run goes on at the target", async () => {
  const thread = await openThread();
  step.close();
  await thread.say(`$ echo begun >> steps.txt; ${step.command}`);
  await step.reached();
  const outcome = await beginMove(thread, server);
  await thread.shows(/waiting for the current step to end/);
  for (const party of ["target", "edge", "source"]) {
    await thread.say(party);
    await parties[party]();
  }
  assert.match(await outcome(), /now on \*\*server/);
  await thread.waitForIdle(/^Read: .*source/);
  const [resumed, ...read] = readOn(server, thread).slice(2);
  assert.match(resumed, /^Your last run was cut off/);
  assert.deepEqual(read, ["target", "edge", "source"]);
  assert.equal(server.worktreeOf(thread).read("steps.txt"), "begun\n");
  await settlesOn(thread, server, laptop);
});

test("a machine that stays away leaves the thread on the source, which says so", async () => {
  const thread = await openThread(WORK);
  const before = await thread.ask(STATE);
  for (const [machine, gate] of [
    [server, unpacking],
    [laptop, listing],
  ]) {
    gate.close();
    const outcome = await beginMove(thread, server);
    await gate.reached();
    await thread.say(`without ${machine.name}`);
    await system.setTimeouts({ unreachableMs: 100 });
    setOnline(machine, false);
    assert.match(await outcome(), new RegExp(`stays on \\*\\*laptop\\*\\*\\. \\*\\*${machine.name}\\*\\* is offline`));
    await system.setTimeouts(null);
    await eventually(async () => (await hubRows("move-pieces")).length === 0);
    gate.open();
    setOnline(machine, true);
    await thread.waitForIdle(new RegExp(`^Read: without ${machine.name}`));
    await settlesOn(thread, laptop, server);
  }
  assert.equal(await thread.ask(STATE), before);
  assert.match(await move(thread, server), /now on \*\*server/);
});
