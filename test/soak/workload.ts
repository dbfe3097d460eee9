// Chooses what happens next and in which thread, and opens and deletes threads.
import { setTimeout as pause } from "node:timers/promises";
import { addSchedule, respondTo } from "../support/triggers.ts";
import { ACTIONS, removeHook } from "./actions.ts";
import { Conversation, isUnanswered } from "./conversation.ts";
import { verifyConversation, verifySlots } from "./verify.ts";

/** With the three lasting threads, these are more than the four idle sessions that keep a process. */
const PASSING_THREADS = 4;
const MEAN_GAP_MS = 3_000;
const ACTIONS_PER_NEW_THREAD = 20;

export class Workload {
  /** Every conversation that has a thread, deleted or not. */
  all = [];
  #context;
  #channels;
  #named = 0;
  #running = new Set();
  /** It gets a third of the actions, so that its session's process lives long. */
  #favourite;
  /** The release opens it, and nobody writes in it again until the end. */
  #dormant;
  /** A schedule runs in it every minute. */
  #scheduled;
  #passing = [];

  constructor(context) {
    this.#context = context;
    this.#channels = { default: context.harness.newChannel(), unsandboxed: context.harness.newChannel() };
  }

  async begin() {
    this.#favourite = await this.#open("default");
    this.#dormant = await this.#open("default");
    this.#passing.push(await this.#open("default"));
  }

  async addRecurringSchedule() {
    const conversation = (this.#scheduled = await this.#open("default"));
    const { reply, schedule } = await addSchedule(conversation.thread, "every 1m", `${conversation.name} tick`);
    // The reply rounds the time up to a whole second.
    conversation.recurring = { schedule, firstSlotAt: (/<t:(\d+):f>/.exec(reply.content)[1] - 1) * 1000 };
  }

  async runUntil(endAt) {
    const { below, installation, signal } = this.#context;
    for (let step = 1; Date.now() < endAt && !signal.aborted; step++) {
      const names = Object.entries(ACTIONS).flatMap(([name, { weight, isInRelease }]) =>
        isInRelease || installation.isUpgraded ? Array(weight).fill(name) : [],
      );
      const [name, slot] = [names[below(names.length)], below(PASSING_THREADS)];
      const conversation = below(3) === 0 ? this.#favourite : this.#passing[slot];
      if (conversation === undefined || step % ACTIONS_PER_NEW_THREAD === 0) this.#replace(slot);
      else if (!conversation.isBusy)
        this.#start(name, conversation, () => ACTIONS[name].run(conversation, this.#context));
      await pause(MEAN_GAP_MS / 2 + below(MEAN_GAP_MS));
    }
    await Promise.all(this.#running);
  }

  /** Has every thread answer once more, and checks it. No slot of the schedule may be missing since `steadyAt`. */
  async finish(steadyAt) {
    const { thread, recurring } = this.#scheduled;
    const pausedAt = Date.now();
    await respondTo(thread, "schedule pause", { schedule: recurring.schedule });
    for (const conversation of [this.#favourite, this.#dormant, this.#scheduled, ...this.#passing]) {
      if (!conversation?.thread) continue;
      await this.#start("plain message", conversation, () => ACTIONS["plain message"].run(conversation));
      await verifyConversation(conversation, this.#context);
    }
    verifySlots(this.#scheduled, { from: steadyAt, to: pausedAt }, this.#context);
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

  /** Deletes the thread in a slot, if it has one, and opens a new one. One slot does without the sandbox. */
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
        this.#passing[slot] = await this.#open(slot === 1 ? "unsandboxed" : "default");
      }
    });
  }

  async #open(project) {
    const { installation, count } = this.#context;
    for (;;) {
      const conversation = new Conversation(`t${this.#named++}`, installation);
      const label = await conversation.open(this.#channels[project], project);
      if (!label) {
        count("other commands with no response");
        await pause(MEAN_GAP_MS);
        continue;
      }
      this.all.push(conversation);
      count("threads opened");
      await conversation.answered(label);
      return conversation;
    }
  }
}
