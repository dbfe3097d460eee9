/**
 * Opens a thread for a message that was sent in a channel. The Hub stores the message and posts a starter message.
 * The new thread takes the starter's id, so that id also names the Thread to which the Hub then delivers the message.
 */
import * as v from "valibot";
import { type IncomingMessage, type MessageContent, type Opening, openingSchema } from "../conversation/message.ts";
import type { RetryResult } from "../conversation/retries.ts";
import type { Engine } from "../runtime/engine.ts";
import type { Ledger, Table } from "../runtime/ledger.ts";
import { type Callback, RetryingCalls } from "../runtime/retrying-call.ts";
import type { Outcome } from "../../protocol/sending.ts";
import type { TriggerNotice } from "./triggers/trigger.ts";

const OPENINGS_LIMIT = 100;

export type OpeningResult =
  { readonly kind: "stored" } | { readonly kind: "full"; readonly limit: number; readonly text: string };

/** Posts starter messages. `discord/views` implements it. `Response` is what a person's command is answered with. */
export interface OpeningsView<Response> {
  readonly responseSchema: v.GenericSchema<unknown, Response>;
  respond(result: OpeningResult | RetryResult): Response;
  /** Ends in `onStarterPosted` or `onStarterFailed`. The view tells the author of a failure. */
  postStarter(opening: Opening): void;
  /** Posts in the trigger's thread or channel, or else in a DM to the person whom the notice mentions. */
  postNotice(notice: TriggerNotice): void;
  /** Someone has sent a command, perhaps after fixing what kept posts from going out. */
  retryPosts(): void;
  /** Starts posting what the step has added. Returns the next wake-up time. */
  advance(): number;
}

/** Openings are identified by the id of their first message. */
export interface OpeningsViewOwner {
  find(id: string): Opening | undefined;
  onStarterPosted(id: string, threadId: string, isForumPost: boolean): void;
  onStarterFailed(id: string, reason: string): void;
}

/** Is told what became of each opening. */
export interface OpeningsListener {
  onOpened(firstMessage: MessageContent, threadId: string): void;
  onNotOpened(firstMessage: MessageContent, outcome: Outcome): void;
}

export type CreateOpeningsView<Response> = (engine: Engine, owner: OpeningsViewOwner) => OpeningsView<Response>;

export interface OpeningsPorts {
  deliverMessage(threadId: string, message: IncomingMessage, done: Callback<unknown>): void;
}

/** `threadId` is null until the starter message has been posted. */
const rowSchema = v.object({ opening: openingSchema, threadId: v.nullable(v.string()) });

type Row = v.InferOutput<typeof rowSchema>;

export function openingsTable(ledger: Ledger): Table<Row> {
  return ledger.table("openings", rowSchema);
}

export class Openings<Response> {
  readonly view: OpeningsView<Response>;
  readonly #ports: OpeningsPorts;
  readonly #rows: Table<Row>;
  readonly #deliveries: RetryingCalls;

  constructor(
    engine: Engine,
    ports: OpeningsPorts,
    createView: CreateOpeningsView<Response>,
    listener: OpeningsListener,
  ) {
    const rows = openingsTable(engine.ledger);
    this.#ports = ports;
    this.#rows = rows;
    this.#deliveries = new RetryingCalls(engine);
    this.view = createView(engine, {
      find: (id) => rows.get(id)?.opening,
      onStarterPosted(id, threadId, isForumPost): void {
        const row = rows.get(id);
        if (!row) return;
        rows.put(id, { opening: { ...row.opening, isForumPost }, threadId });
        listener.onOpened(row.opening.firstMessage, threadId);
      },
      onStarterFailed(id, reason): void {
        const row = rows.get(id);
        const cause = `the bot could not open a thread in that channel (${reason}). Check its permissions there.`;
        rows.delete(id);
        if (row) listener.onNotOpened(row.opening.firstMessage, { kind: "failed", cause, spent: 0 });
      },
    });
  }

  get isFull(): boolean {
    return this.#rows.all().length >= OPENINGS_LIMIT;
  }

  /** The thread of this first message has yet to store it. */
  isPending(id: string): boolean {
    return this.#rows.get(id) !== undefined;
  }

  add(opening: Opening): OpeningResult {
    const { id, text } = opening.firstMessage;
    this.view.retryPosts();
    // A fork has no reply in which it could be refused, and its receipt already says that it is done.
    if (opening.reply && this.isFull) return { kind: "full", limit: OPENINGS_LIMIT, text };
    this.#rows.put(id, { opening, threadId: null });
    this.view.postStarter(opening);
    return { kind: "stored" };
  }

  /** Returns the next wake-up time. */
  advance(): number {
    return Math.min(this.#deliver(), this.view.advance());
  }

  #deliver(): number {
    const posted = this.#rows
      .all()
      .flatMap(({ opening, threadId }) => (threadId === null ? [] : [[threadId, { opening, threadId }] as const]));
    return this.#deliveries.runEach(new Map(posted), (call, { opening: { firstMessage, ...newThread }, threadId }) => {
      const message: IncomingMessage = { ...firstMessage, receipt: { kind: "post", reply: null }, newThread };
      return call.run(
        (done) => this.#ports.deliverMessage(threadId, message, done),
        () => this.#rows.delete(message.id),
      );
    });
  }
}
