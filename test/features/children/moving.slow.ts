// A parent that plans or moves to another machine.
import assert from "node:assert/strict";
import { test } from "node:test";
import { importShares } from "../../../src/worker/workspace/shared-spend.ts";
import { eventually } from "../../support/basics.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { respondTo } from "../../support/triggers.ts";
import { addMachine, laptop, move, openThread, system } from "../move/machines.ts";
import { childOf, holdSlowChildren, listShows, pressAndSee, waitForReports } from "./family.ts";

const desktop = await addMachine("desktop");

test("a parent moves only when its children have ended, and merges none while it plans or once it has left", async () => {
  const parent = await openThread();
  const slow = holdSlowChildren(system);
  await parent.say("start $ echo 1 > one.txt || slow two");
  const [first, second] = [await childOf(parent, 1), await childOf(parent, 2)];
  await waitForReports(parent, 1);
  const tryToMove = (thread) => respondTo(thread, "move", { machine: desktop.name });
  await eventually(async () => /has children that have not ended/.test(await tryToMove(parent)));
  assert.match(await tryToMove(first), /child thread stays on its parent's machine/);
  slow.release();
  await second.shows(/^Read: slow two/);
  await waitForReports(parent, 2);

  await parent.command("pi", { prompt: "think", plan: true });
  const plan = await parent.shows(/This is a plan/);
  const offer = await first.shows(/Since it left its parent/);
  await first.becomes((await first.press(offer, "Merge into parent")).original, /while pi only plans/);
  await parent.press(plan, "Approve");
  await parent.waitForIdle(/^Read: Carry out the plan/);

  // This model costs nothing, so the child is given a share.
  importShares(laptop.home, parent.id, { shares: { [first.id]: 3 }, raisedCap: 0 });
  assert.match(await move(parent, desktop), /is now on/);
  assert.match(await parent.outcome("cap", { dollars: 9 }), /The threads that share it have spent \$3\.00/);
  await pressAndSee(parent, await listShows(parent), "Merge 1 into parent", /Failed: this machine has no such child/);
});

test("a fork that has followed its parent to another machine merges only its own work", async () => {
  const parent = await openThread("echo draft > draft.txt");
  await parent.command("fork", { prompt: "$ rm draft.txt; echo own > own.txt; echo forked" });
  const [, id] = /<#(\d+)>/.exec((await parent.shows(/^Forked into/)).content);
  const fork = new ChannelDriver(system, system.discord.world.channel(id));
  const offer = await fork.shows(/Since it left its parent: 2 files/);
  for (const thread of [parent, fork]) assert.match(await move(thread, desktop), /is now on/);
  await pressAndSee(fork, offer, "Merge into parent", /^\*\*Merged\*\* <#\d+>: 2 files/, parent);
  assert.equal(desktop.worktreeOf(parent).git("status", "--short"), "?? own.txt");
});
