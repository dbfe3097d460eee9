/**
 * Wraps the real Thread in the playground's edge, to feed the timeline. What a transaction did to the inbox is recorded
 * in that same transaction, and is sent until it is acknowledged, so a restart of the edge loses no step.
 */
import type { WorkerEvent } from "../../protocol/events.ts";
import { parseFrame, workerFrameSchema } from "../../protocol/frames.ts";
import { inboxSteps, type Row } from "./inbox-steps.ts";

interface Context {
  readonly storage: {
    readonly sql: { exec(query: string, ...values: unknown[]): { toArray(): { value: string }[] } };
    transactionSync<T>(work: () => T): T;
  };
  waitUntil(work: Promise<unknown>): void;
}

interface DialogRow {
  readonly answer: { readonly message?: { readonly id: string } } | null;
}

type ThreadClass = new (ctx: Context, env: unknown) => { webSocketMessage(socket: unknown, data: unknown): void };

/** The edge's own reader of an object's rows. The bundle's entry module passes it in. */
type OpenStorage = (storage: Context["storage"]) => {
  read(table: string, key: string): unknown;
  readAll(table: string): Iterable<[key: string, value: unknown]>;
};

export function watched(Thread: ThreadClass, openStorage: OpenStorage, collectorUrl: string): ThreadClass {
  return class extends Thread {
    readonly #ctx: Context;
    readonly #open: () => ReturnType<OpenStorage>;
    #events: readonly WorkerEvent[] = [];
    #sending: Promise<void> = Promise.resolve();

    constructor(ctx: Context, env: unknown) {
      super(ctx, env);
      this.#ctx = ctx;
      const { storage } = ctx;
      const transact = storage.transactionSync.bind(storage);
      const unwatched = { sql: storage.sql, transactionSync: transact };
      this.#open = () => openStorage(unwatched);
      storage.transactionSync = (work) => transact(() => this.#watch(work));
      this.#sendSoon();
    }

    override webSocketMessage(socket: unknown, data: unknown): void {
      const frame = parseFrame(workerFrameSchema, data);
      this.#events = frame?.type === "events" ? frame.events : [];
      super.webSocketMessage(socket, data);
      this.#events = [];
    }

    #watch<T>(work: () => T): T {
      const inbox = (): Row[] => this.#rows<Row>("inbox");
      const before = inbox();
      const editTimesBefore = this.#editTimes();
      const result = work();
      const wasChanged = (id: string): boolean =>
        before.some((row) => row.id === id && row.change) || this.#editTimes().get(id) !== editTimesBefore.get(id);
      const isAnswer = (id: string): boolean =>
        this.#rows<DialogRow>("dialogs").some(({ answer }) => answer?.message?.id === id);
      const steps = inboxSteps(before, inbox(), { events: this.#events, wasChanged, isAnswer });
      for (const step of steps)
        this.#steps().exec("INSERT INTO steps (value) VALUES (?)", JSON.stringify({ ...step, at: Date.now() }));
      if (steps.length > 0) this.#sendSoon();
      return result;
    }

    /** When each plain message was last changed. A deletion counts as a change. */
    #editTimes(): Map<string, number> {
      const rows = this.#rows<{ id: string; editedAt: number }>("plain-messages");
      return new Map(rows.map(({ id, editedAt }) => [id, editedAt]));
    }

    #sendSoon(): void {
      // After a failure the steps stay stored, and are sent with the next ones.
      this.#sending = this.#sending.then(() => this.#send()).catch(() => {});
      this.#ctx.waitUntil(this.#sending);
    }

    async #send(): Promise<void> {
      const query = "SELECT json_set(value, '$.number', number) AS value FROM steps ORDER BY number";
      const steps = this.#steps()
        .exec(query)
        .toArray()
        .map(({ value }) => JSON.parse(value) as { number: number });
      if (steps.length === 0) return;
      const threadId = this.#threadId;
      const { ok } = await fetch(collectorUrl, { method: "POST", body: JSON.stringify({ threadId, steps }) });
      if (ok) this.#steps().exec("DELETE FROM steps WHERE number <= ?", steps.at(-1)?.number);
    }

    get #threadId(): string | undefined {
      return (this.#open().read("cells", "record") as { threadId?: string } | undefined)?.threadId;
    }

    #rows<T>(table: string): T[] {
      return [...this.#open().readAll(table)].map(([, row]) => row as T);
    }

    /** The table is created on demand, because a deleted thread's storage is erased. */
    #steps(): Context["storage"]["sql"] {
      const { sql } = this.#ctx.storage;
      sql.exec("CREATE TABLE IF NOT EXISTS steps (number INTEGER PRIMARY KEY AUTOINCREMENT, value TEXT)");
      return sql;
    }
  };
}
