/** The latest summary of every thread. Each Thread reports its own changes, so listing them wakes none. */
import * as v from "valibot";
import { type ThreadSummary, threadSummarySchema } from "../conversation/summary.ts";
import type { Engine } from "../runtime/engine.ts";
import type { Cell, Table } from "../runtime/ledger.ts";
import { type Callback, RetryingCalls } from "../runtime/retrying-call.ts";
import type { Machines } from "./machines.ts";
import { type IndexedThread, listThreads, type ThreadList, type ThreadSearch } from "./thread-list.ts";

const CONCURRENT_REFRESHES = 5;

export interface ThreadIndexPorts {
  /** Wakes the Thread, which then reports its summary. */
  refreshIndex(threadId: string, done: Callback<unknown>): void;
}

export class ThreadIndex {
  readonly #engine: Engine;
  readonly #ports: ThreadIndexPorts;
  readonly #machines: Machines;
  readonly #listAssigned: () => string[];
  readonly #rows: Table<IndexedThread>;
  /** The threads from before there was an index, until each has been woken once. */
  readonly #unindexed: Table<string>;
  readonly #state: Cell<{ readonly hasListedOlder: boolean }>;
  readonly #refreshes: RetryingCalls;

  constructor(engine: Engine, ports: ThreadIndexPorts, machines: Machines, listAssigned: () => string[]) {
    this.#engine = engine;
    this.#ports = ports;
    this.#machines = machines;
    this.#listAssigned = listAssigned;
    this.#rows = engine.ledger.table("index", v.object({ summary: threadSummarySchema, activeAt: v.number() }));
    this.#unindexed = engine.ledger.table("unindexed", v.string());
    this.#state = engine.ledger.cell("index", v.object({ hasListedOlder: v.optional(v.boolean(), false) }));
    this.#refreshes = new RetryingCalls(engine, CONCURRENT_REFRESHES);
  }

  update(summary: ThreadSummary, activeAt: number): void {
    const known = this.#rows.get(summary.threadId);
    if (JSON.stringify(known?.summary) !== JSON.stringify(summary))
      this.#rows.put(summary.threadId, { summary, activeAt });
  }

  /** What a deleted thread has spent counts until its machine's day is over. A later listing then removes it. */
  forget(threadId: string): void {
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

  list(search: ThreadSearch): ThreadList {
    for (const { summary } of this.#rows.all()) if (summary.state === "deleted") this.forget(summary.threadId);
    const list = listThreads(this.#rows.all(), this.#machines.list(), search, this.#engine.now);
    return { ...list, unindexed: this.#unindexed.all().length };
  }

  /** Adds the threads from before there was an index. Returns the next wake-up time. */
  advance(): number {
    if (!this.#state.value.hasListedOlder) {
      for (const threadId of this.#listAssigned()) this.#unindexed.put(threadId, threadId);
      this.#state.update({ hasListedOlder: true });
    }
    const byId = new Map(this.#unindexed.all().map((threadId) => [threadId, threadId]));
    return this.#refreshes.runEach(byId, (call, threadId) =>
      call.run(
        (done) => this.#ports.refreshIndex(threadId, done),
        () => this.#unindexed.delete(threadId),
      ),
    );
  }
}
