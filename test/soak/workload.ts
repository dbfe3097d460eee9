// Chooses what happens next and in which thread, and opens and deletes threads.
import assert from "node:assert/strict";
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { readWorktreeState } from "../compat/worktree-state.ts";
import { addSchedule, respondTo } from "../support/triggers.ts";
import { ACTIONS, removeHook } from "./actions.ts";
import { Conversation, isUnanswered } from "./conversation.ts";
import { moveIdleThread } from "./feature-actions.ts";
import { appendLabel, INSTALLED_FILE } from "./project.ts";
import { verifyConversation, verifySlots } from "./verify.ts";

/** With the lasting threads and the children, each machine has more than the four idle sessions that keep a process. */
const PASSING_THREADS = 6;
const MEAN_GAP_MS = 3_000;
const ACTIONS_PER_NEW_THREAD = 20;

export class Workload {
  /** Every conversation that has a thread, deleted or not. */
  all = [];
  #context;
  #channel;
  #named = 0;
  #running = new Set();
  /** It gets a third of the actions and never moves, so that its session's process lives long. */
  #favourite;
  /** The release leaves work in these two. One is next used right after the upgrade, and the other at the end. */
  #stored = [];
  /** A schedule runs in it every minute. */
  #scheduled;
  #passing = [];

  constructor(context) {
    this.#context = { ...context, workload: this };
    this.#channel = context.harness.newChannel();
  }

  async begin() {
    const { laptop } = this.#context.installation;
    // The release has no sandbox by default, so it asks once whether it may run the install.
    const allowInstall = async (thread) => thread.press(await thread.shows(/\*\*Run\*\* `npm ci`/), "Install");
    this.#favourite = await this.#open(laptop, allowInstall);
    this.#passing.push(await this.#open(laptop), await this.#open(laptop));
    while (this.#stored.length < 2) {
      const conversation = await this.#open(laptop);
      await conversation.answered(await conversation.say(`$ ${appendLabel(conversation.name)}; echo notes > own.log`));
      this.#stored.push({ conversation, state: await readWorktreeState(conversation.worktree.folder) });
    }
  }

  async afterUpgrade() {
    void this.#resumeStored(this.#stored[0]);
    const conversation = (this.#scheduled = await this.#open(this.#context.installation.laptop));
    const { reply, schedule } = await addSchedule(conversation.thread, "every 1m", `${conversation.name} tick`);
    // The reply rounds the time up to a whole second.
    conversation.recurring = { schedule, firstSlotAt: (/<t:(\d+):f>/.exec(reply.content)[1] - 1) * 1000 };
  }

  async runUntil(endAt) {
    const { below, installation, signal } = this.#context;
    // Each round has every action as often as its weight says, in a random order, so that a short run misses none.
    const round = [];
    for (let step = 1; Date.now() < endAt && !signal.aborted; step++) {
      if (round.length === 0)
        for (const [name, { weight, isInRelease }] of Object.entries(ACTIONS))
          if (isInRelease || installation.isUpgraded) round.push(...Array(weight).fill(name));
      const [index, slot] = [below(round.length), below(PASSING_THREADS)];
      const name = round[index];
      const conversation = below(3) === 0 && !ACTIONS[name].isMove ? this.#favourite : this.#passing[slot];
      if (conversation === undefined || step % ACTIONS_PER_NEW_THREAD === 0) this.#replace(slot);
      else if (!conversation.isBusy) {
        round.splice(index, 1);
        this.#start(name, conversation, () => ACTIONS[name].run(conversation, this.#context));
      }
      await pause(MEAN_GAP_MS / 2 + below(MEAN_GAP_MS));
    }
    await Promise.all(this.#running);
  }

  /** Has every thread answer once more, and checks it. No slot of the schedule may be missing since `steadyAt`. */
  async finish(steadyAt) {
    const { thread, recurring } = this.#scheduled;
    const pausedAt = Date.now();
    await respondTo(thread, "schedule pause", { schedule: recurring.schedule });
    await this.#resumeStored(this.#stored[1]);
    const stored = this.#stored.map(({ conversation }) => conversation);
    for (const conversation of [this.#favourite, ...stored, this.#scheduled, ...this.#passing]) {
      if (!conversation?.thread) continue;
      await this.#start("plain message", conversation, () => ACTIONS["plain message"].run(conversation));
      await verifyConversation(conversation, this.#context);
    }
    verifySlots(this.#scheduled, { from: steadyAt, to: pausedAt }, this.#context);
  }

  newConversation(machine) {
    return new Conversation(`t${this.#named++}`, machine, this.#context.installation);
  }

  /** Takes a conversation that has got its thread. */
  register(conversation) {
    this.all.push(conversation);
    this.#context.count("threads opened");
  }

  /** The worktree must be exactly as the release left it, also after pi has run git there, and survive two moves. */
  #resumeStored({ conversation, state }) {
    return this.#start("threads of the release resumed and moved", conversation, async () => {
      await conversation.answered(await conversation.say("$ git status"));
      assert.deepEqual(await readWorktreeState(conversation.worktree.folder), state);
      await moveIdleThread(conversation, this.#context);
      const [, folder] = /kept in `.*(left-behind\/[\d-]+)`/.exec(conversation.thread.shown.join("\n"));
      const { laptop } = this.#context.installation;
      assert.equal(readFileSync(join(laptop.home, folder, "files", "own.log"), "utf8"), "notes\n");
      await moveIdleThread(conversation, this.#context);
    });
  }

  #start(name, conversation, work) {
    const { count, fail } = this.#context;
    conversation.isBusy = true;
    const running = work()
      .then(
        () => count(name),
        (error) =>
          isUnanswered(error)
            ? count("other commands with no response")
            : fail(`${name} in ${conversation.name}: ${error.message.slice(0, 300)}\n…${error.message.slice(-1_200)}`),
      )
      .finally(() => {
        conversation.isBusy = false;
        this.#running.delete(running);
      });
    this.#running.add(running);
    return running;
  }

  /** Deletes the thread in a slot, if it has one, and opens a new one. Half of the slots open theirs on the desktop. */
  #replace(slot) {
    const { harness, installation, count } = this.#context;
    const old = this.#passing[slot];
    if (old?.isBusy || !installation.isUpgraded) return;
    const placeholder = (this.#passing[slot] = { name: `slot ${slot}` });
    void this.#start("threads replaced", placeholder, async () => {
      try {
        if (!old?.thread) return;
        await verifyConversation(old, this.#context);
        await removeHook(old, installation);
      } finally {
        if (old?.thread) {
          harness.discord.world.deleteThread(old.thread.channel);
          count("threads deleted");
        }
        this.#passing[slot] = await this.#open(installation.machines[slot % 2]);
      }
    });
  }

  async #open(machine, onOpened) {
    const { installation, count } = this.#context;
    for (;;) {
      const conversation = this.newConversation(machine);
      await conversation.open(this.#channel, onOpened);
      if (!conversation.thread) {
        count("other commands with no response");
        await pause(MEAN_GAP_MS);
        continue;
      }
      this.register(conversation);
      const { folder } = conversation.worktree;
      if (installation.isUpgraded) assert.ok(existsSync(join(folder, INSTALLED_FILE)), "The install has not run.");
      if (lstatSync(folder).isSymbolicLink()) count(`prepared worktrees taken on the ${machine.name}`);
      return conversation;
    }
  }
}
