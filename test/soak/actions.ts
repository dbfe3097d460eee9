// What people and programs do in a thread. Each action ends when pi has answered it.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import { undo } from "../support/projects.ts";
import { eventually } from "../support/basics.ts";
import { addHook, addSchedule, respondTo } from "../support/triggers.ts";
import {
  checkPasses,
  fixFailedCheck,
  mergeChild,
  moveIdleThread,
  moveWorkingThread,
  usePreview,
} from "./feature-actions.ts";
import { appendLabel } from "./project.ts";

/** A hook takes 30 deliveries an hour. */
const DELIVERIES_PER_HOOK = 20;
const RETRY_MS = 2_000;

/** Repeats a request until it is acknowledged, as its sender would. */
const retry = (request) => eventually(async () => (await request().catch(() => false)) || pause(RETRY_MS, false));

export async function removeHook(conversation, installation) {
  const { thread, hook } = conversation;
  conversation.hook = null;
  if (hook) await installation.withoutRestart(() => respondTo(thread, "hook remove", { hook: hook.number }));
}

/** `weight` is an action's share of the mix. Before the upgrade, only those with `isInRelease` are used. */
export const ACTIONS = {
  "plain message": {
    weight: 4,
    isInRelease: true,
    run: async (conversation) => conversation.answered(await conversation.write()),
  },
  task: {
    weight: 5,
    isInRelease: true,
    async run(conversation, { installation, below, count }) {
      const [hasCheck, command] = [installation.isUpgraded, `$ ${appendLabel(conversation.name)}`];
      // A task that follows another at once interrupts that one's check.
      if (below(3) === 0) await conversation.answered(await conversation.say(command));
      const label = await conversation.say(`${command}; sleep 1`);
      await conversation.answered(label);
      if (!hasCheck || !conversation.appended.includes(label)) return;
      await checkPasses(conversation, label);
      count("checks passed after a task");
    },
  },
  "steered task": {
    weight: 4,
    isInRelease: true,
    async run(conversation, { below }) {
      const labels = [await conversation.say("$ sleep 3")];
      await pause(below(2_500));
      labels.push(await (below(2) ? conversation.write() : conversation.say()));
      if (below(2)) labels.push(await conversation.say("", "queue"));
      await conversation.answered(labels.findLast(Boolean));
    },
  },
  undo: {
    weight: 2,
    async run(conversation, { installation, count }) {
      const { thread, worktree } = conversation;
      await installation.withoutRestart(async () => {
        const before = worktree.read("README.md");
        const label = await conversation.say("$ echo mistake >> README.md");
        if (!label) return;
        await conversation.answered(label);
        assert.notEqual(worktree.read("README.md"), before);
        assert.match((await undo(thread)).content, /^\*\*Undid 1 message and 1 file/);
        assert.equal(worktree.read("README.md"), before);
        count("files restored by undo");
      });
    },
  },
  schedule: {
    weight: 2,
    async run(conversation, { installation }) {
      const add = async (label) => (await addSchedule(conversation.thread, "in 3s", label)).schedule;
      await conversation.answered(await installation.withoutRestart(() => conversation.deliver(add)));
    },
  },
  hook: {
    weight: 2,
    async run(conversation, { installation, below }) {
      if (conversation.hook?.uses === DELIVERIES_PER_HOOK) await removeHook(conversation, installation);
      conversation.hook ??= {
        ...(await installation.withoutRestart(() => addHook(conversation.thread, "look at this"))),
        uses: 0,
      };
      const { hook } = conversation;
      hook.uses++;
      const delivered = await conversation.deliver(async (label) => {
        const headers = { "x-github-delivery": randomUUID() };
        const post = () => retry(async () => (await hook.post({ label }, headers)).startsWith("202"));
        if (below(3) === 0) await post();
        return post();
      });
      await conversation.answered(delivered);
    },
  },
  "tiller send": {
    weight: 2,
    async run(conversation, { below }) {
      const sent = await conversation.deliver(async (label) => {
        const args = ["send", "--thread", conversation.thread.id, "--key", label.replace(" ", "-"), label];
        const send = () => retry(async () => (await conversation.machine.run(args, "a line of a log\n")) === 0);
        if (below(3) === 0) await send();
        return send();
      });
      await conversation.answered(sent);
    },
  },
  "failed check that pi fixed": { weight: 1, run: fixFailedCheck },
  preview: { weight: 2, run: usePreview },
  child: { weight: 1, run: mergeChild },
  "move of an idle thread": { weight: 1, isMove: true, run: moveIdleThread },
  "move of a working thread": { weight: 1, isMove: true, run: moveWorkingThread },
};
