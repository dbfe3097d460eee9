/** The latest summary of every thread. Each Thread reports its own changes, so listing them wakes none. */
import * as v from "valibot";
import { type ThreadSummary, threadSummarySchema } from "../conversation/summary.ts";
import { RetryingCalls } from "../runtime/calls.ts";
import type { Engine } from "../runtime/engine.ts";
import type { Cell, Table } from "../runtime/ledger.ts";
import { Assignments } from "./assignments.ts";
import { type HubContext, HubPart, type HubPorts } from "./part.ts";

const CONCURRENT_REFRESHES = 5;

export interface IndexedThread {
  readonly summary: ThreadSummary;
  readonly activeAt: number;
  /** What the thread's project was called on the machines that the thread has left, where that differs. */
  readonly formerProjects?: readonly string[] | undefined;
}

const rowSchema = v.object({
  summary: threadSummarySchema,
  activeAt: v.number(),
  formerProjects: v.optional(v.array(v.string())),
});

/** All names of the thread's project. */
export function projectsOf({ summary, formerProjects = [] }: IndexedThread): string[] {
  return [summary.project, ...formerProjects];
}

export class ThreadIndex extends HubPart {
  static readonly id = "index";
  readonly #engine: Engine;
  readonly #ports: HubPorts;
  readonly #assignments: Assignments;
  readonly #rows: Table<IndexedThread>;
  /** The threads from before there was an index, until each has been woken once. */
  readonly #unindexed: Table<string>;
  readonly #state: Cell<{ readonly hasListedOlder: boolean }>;
  readonly #refreshes: RetryingCalls;

  constructor(hub: HubContext) {
    super();
    const { engine, ports } = hub;
    this.#engine = engine;
    this.#ports = ports;
    this.#assignments = hub.use(Assignments);
    this.#rows = engine.ledger.table("index", rowSchema);
    this.#unindexed = engine.ledger.table("unindexed", v.string());
    this.#state = engine.ledger.cell("index", v.object({ hasListedOlder: v.optional(v.boolean(), false) }));
    this.#refreshes = new RetryingCalls(engine, CONCURRENT_REFRESHES);
  }

  update(summary: ThreadSummary, activeAt: number): void {
    const known = this.#rows.get(summary.threadId);
    if (JSON.stringify(known?.summary) === JSON.stringify(summary)) return;
    // A thread without a machine is about to be placed anew, in any project.
    const earlier = known?.summary.machineId && summary.machineId ? projectsOf(known) : [];
    const formerProjects = earlier.filter((name) => name !== "" && name !== summary.project);
    this.#rows.put(summary.threadId, { summary, activeAt, ...(formerProjects.length > 0 && { formerProjects }) });
  }

  /** What a deleted thread has spent counts until its machine's day is over. A later listing then removes it. */
  override onThreadDeleted(threadId: string): void {
    const { spent = 0, endsAt = 0 } = this.find(threadId)?.today ?? {};
    if (spent === 0 || endsAt <= this.#engine.now) this.#rows.delete(threadId);
  }

  find(threadId: string): ThreadSummary | undefined {
    return this.#rows.get(threadId)?.summary;
  }

  /** The machine's most recently active thread in that channel. */
  findInChannel(machineId: string, channelId: string): ThreadSummary | undefined {
    const own = this.#rows
      .all()
      .filter(({ summary }) => summary.machineId === machineId && summary.parentId === channelId);
    return own.sort((a, b) => b.activeAt - a.activeAt)[0]?.summary;
  }

  /** `unindexed` counts the threads from before there was an index that are still being added. */
  list(): { readonly rows: IndexedThread[]; readonly unindexed: number } {
    for (const { summary } of this.#rows.all()) if (summary.state === "deleted") this.onThreadDeleted(summary.threadId);
    return { rows: this.#rows.all(), unindexed: this.#unindexed.all().length };
  }

  /** Adds the threads from before there was an index. Returns the next wake-up time. */
  override advance(): number {
    if (!this.#state.value.hasListedOlder) {
      for (const threadId of this.#assignments.listThreadIds()) this.#unindexed.put(threadId, threadId);
      this.#state.update({ hasListedOlder: true });
    }
    const byId = new Map(this.#unindexed.all().map((threadId) => [threadId, threadId]));
    return this.#refreshes.runEach(byId, (call, threadId) =>
      call.run(
        (done) => this.#ports.callThread(threadId, (thread) => thread.refreshIndex(threadId), done),
        () => this.#unindexed.delete(threadId),
      ),
    );
  }
}
