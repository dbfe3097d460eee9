// Where a schedule or a hook runs, and when it needs a sandbox or approvals.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Hooks } from "../../../src/features/hooks/edge/hub.ts";
import { Schedules } from "../../../src/features/schedules/edge/hub.ts";
import { runUntilIdle } from "../../simulation/schedule.ts";
import { CHANNEL_ID, partOf } from "../../simulation/world.ts";
import { attachWorker, newWorld, OWNER } from "../../support/manual-worker.ts";

/** Runs a new schedule or hook once. `edit` changes its stored row first. */
function triggeredThread(kind, { inThread = false, edit = () => {} } = {}) {
  const world = newWorld();
  if (inThread) world.discord.threads.add((world.threadId = "9"));
  const call = (Part, use) => world.hub.call((hub) => use(partOf(hub, Part)));
  const source =
    kind === "hook" ? { hookId: "hook", secret: "secret", filter: [] } : { when: "in 1m", askedAt: world.now };
  const destination = { channelId: inThread ? "9" : CHANNEL_ID, parentId: CHANNEL_ID, inThread };
  const common = { key: "1", author: OWNER, prompt: "task", budget: 0, target: null, destination };
  call(kind === "hook" ? Hooks : Schedules, (part) => part.add(common, source));
  runUntilIdle(world, undefined, world.now);
  world.hub.rows("triggers").forEach(edit);
  world.hub.hibernate();
  world.advanceTime(60_000);
  call(Hooks, (hooks) => hooks.receive("hook", { keys: ["d"], event: "push", body: "{}" }));
  runUntilIdle(world, undefined, world.now);
  return { world, ...attachWorker(world) };
}

for (const kind of ["schedule", "hook"]) {
  test(`a ${kind} from before worktrees were the default keeps to the project's folder, and a new one does not`, () => {
    const setupOf = (edit) => triggeredThread(kind, { edit }).sent("welcome")[0].setup;
    assert.equal(setupOf((row) => delete row.defaultsToWorktree).defaultsToProjectFolder, true);
    assert.equal(setupOf().defaultsToProjectFolder, undefined);
  });

  test(`a ${kind}'s message is unattended only if it opened its thread`, () => {
    assert.equal(triggeredThread(kind).sent("submit")[0].isUnattended, true);
    assert.equal(triggeredThread(kind, { inThread: true }).sent("submit")[0].isUnattended, undefined);
  });
}

test("only a hook whose risk is not accepted needs a guard", () => {
  const needsGuard = (kind, edit) => triggeredThread(kind, { edit }).sent("submit")[0].needsGuard;
  assert.equal(needsGuard("hook"), true);
  assert.equal(
    needsGuard("hook", (row) => (row.isRiskAccepted = true)),
    undefined,
  );
  assert.equal(needsGuard("schedule"), undefined);
});

test("a hook's run that is resumed after a crash still needs a guard", () => {
  const { emit, sent } = triggeredThread("hook");
  emit({ kind: "read", id: sent("submit")[0].id, at: [1, 0] });
  emit({ kind: "recovered", finished: false });
  assert.match(sent("submit")[1].text, /^Your last run was cut off/);
  assert.equal(sent("submit")[1].needsGuard, true);
});

for (const isRiskAccepted of [false, true]) {
  test(`a hook's failed message that is run again ${isRiskAccepted ? "needs no guard if its risk is accepted" : "still needs a guard"}`, () => {
    const { emit, sent, world } = triggeredThread("hook", { edit: (row) => Object.assign(row, { isRiskAccepted }) });
    for (const text of [null, "edited", null]) {
      const { id } = sent("submit").at(-1);
      emit({ kind: "failed", id, cause: "the project now runs without a sandbox." });
      const reply = { applicationId: "2", token: "t", at: world.now };
      const caller = { id: world.discord.newId(), person: OWNER, isOwner: true };
      world.thread.call((core) =>
        core.performAction(world.threadId, caller, { kind: "resend", messageId: id, text, reply }),
      );
    }
    assert.deepEqual(
      sent("submit").map(({ needsGuard }) => needsGuard === true),
      Array(4).fill(!isRiskAccepted),
    );
  });
}
