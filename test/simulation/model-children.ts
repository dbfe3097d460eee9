// A model of pi's `start_thread`, and the rules that a parent and its children must keep.
import { UNCONFIRMED_LIMIT } from "../../src/features/children/contract.ts";
import { REQUEST_ENTRY_TYPE } from "../../src/features/children/worker/entries.ts";
import { ensure } from "./violation.ts";

/** One more than start without a person's confirmation, which keeps a schedule short. */
const REQUEST_LIMIT = UNCONFIRMED_LIMIT + 1;

/** The reports in a history, also those that a person has sent again with Run. */
function reportsIn(history) {
  return history.flatMap(({ content }) => JSON.parse(/^\{"child":.*\}$/m.exec(content)?.[0] ?? "[]"));
}

export class ModelChildren {
  /** How many children pi's next tool call asks for, by thread. */
  due = new Map();
  /** `{ id, prompt, thread }`, where `thread` is the one whose pi asked. */
  #requests = [];

  constructor(world) {
    this.world = world;
  }

  /** Returns the entries that a tool call in that thread writes. */
  takeEntries(thread) {
    const count = Math.min(this.due.get(thread) ?? 0, REQUEST_LIMIT - this.#requests.length);
    this.due.delete(thread);
    return Array.from({ length: count }, () => {
      const data = { id: String(this.#requests.length + 1), prompt: `task${this.#requests.length + 1}` };
      this.#requests.push({ ...data, thread });
      return { type: "custom", customType: REQUEST_ENTRY_TYPE, data };
    });
  }

  /** The result of the job with which a child sums up its work. */
  summaryOf(thread) {
    return { answer: `${thread.id} ${thread.answers.at(-1)}`, work: null };
  }

  /** This holds even after a restore. */
  checkOnce(history) {
    const reports = reportsIn(history).map(({ thread, outcome }) => `${thread} ${outcome}`);
    ensure(new Set(reports).size === reports.length, () => `a child's result was read twice: ${reports}`);
  }

  /** This holds at rest, when no child waits for a confirmation. Returns how many results ended in each way. */
  verify(shownIn, people) {
    const { main, threads, hub } = this.world;
    const [, ...children] = threads;
    for (const table of ["child-statuses", "child-stops"])
      ensure(hub.rows(table).length === 0, () => `the Hub still has ${table}`);
    const [parent] = people;
    const isRefusable = parent.hasStopped || parent.hasDeclined || this.world.wasDenied;
    const promptOf = ({ stored }) => stored.values().next().value?.text;
    for (const { prompt, thread } of this.#requests) {
      const count = children.filter((child) => promptOf(child) === prompt).length;
      const isRight = thread === main ? count === 1 || (count === 0 && isRefusable) : count === 0;
      ensure(
        isRight,
        () => `${prompt}, which ${thread === main ? "the parent" : "a child"} asked for, has ${count} threads`,
      );
    }
    const read = reportsIn(main.owner.history());
    const outcomes = {};
    for (const [index, child] of children.entries()) {
      const history = child.owner.history();
      const tasks = history.filter(({ content }) => content.startsWith("task"));
      ensure(tasks.length <= 1, () => `${promptOf(child)} was read twice`);
      const own = read.filter(({ thread }) => thread === child.id);
      const endings = this.#checkReceipts(child, shownIn(main), own);
      const hasFinished = [...child.owner.files.values()].at(-1)?.at(-1)?.message?.stopReason === "stop";
      const { hasStopped, hasInterrupted } = people[index + 1];
      const isDisturbed = hasStopped || hasInterrupted || child.wasDisturbed || this.world.wasDenied;
      ensure(
        !hasFinished || isDisturbed || endings.includes("has finished"),
        () => `${promptOf(child)} has finished, and its parent was told only that it ${endings}`,
      );
      for (const { outcome, answer } of own) {
        const isOwn = child.answers.some((each) => answer === `${child.id} ${each}`);
        ensure(
          outcome !== "done" || isOwn || child.wasDisturbed,
          () => `the answer of ${promptOf(child)} was "${answer}"`,
        );
        outcomes[`Child ${outcome}`] = (outcomes[`Child ${outcome}`] ?? 0) + 1;
      }
    }
    return outcomes;
  }

  /** A child has one report. A second follows only if the first was no success, and the second is. Returns their endings. */
  #checkReceipts(child, shown, read) {
    const receipts = shown.flatMap(({ body: { content } }) => {
      const [, ending] = /^> Child \d+ (has finished|has failed|was stopped|was deleted)/m.exec(content) ?? [];
      return ending && content.includes(`<#${child.id}>`) ? { ending, status: content.split("\n-# ")[1] } : [];
    });
    const endings = receipts.map(({ ending }) => ending);
    const isRetold = endings.length === 2 && endings.indexOf("has finished") === 1;
    ensure(endings.length === 1 || isRetold, () => `the parent has these results of one child: [${endings}]`);
    const statuses = receipts.map(({ status }) => status);
    const count = (pattern) => statuses.filter((status) => pattern.test(status)).length;
    ensure(
      count(/^⏳/) === 0 && read.length >= count(/^✓ Read/) && read.length <= count(/^✓ Read|Sent again/),
      () => `pi read ${read.length} results of a child, and their receipts say [${statuses}]`,
    );
    return endings;
  }
}
