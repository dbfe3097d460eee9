/**
 * Opens a thread for a message that was sent in a channel. The Hub stores the message and posts a starter message.
 * The new thread takes the starter's id, so that id also names the Thread to which the Hub then delivers the message.
 */
import * as v from "valibot";
import { type IncomingMessage, type Opening, openingSchema } from "../conversation/message.ts";
import { type RetryResult, storeOnce } from "../conversation/retries.ts";
import { RetryingCalls } from "../runtime/calls.ts";
import { IdempotencyLog } from "../runtime/idempotency.ts";
import type { Ledger, Table } from "../runtime/ledger.ts";
import { type HubContext, HubPart } from "./part.ts";

const OPENINGS_LIMIT = 100;

type OpeningResult =
  { readonly kind: "stored" } | { readonly kind: "full"; readonly limit: number; readonly text: string };

/** Posts starter messages. `discord/views` implements it. `Response` is what a person's command is answered with. */
export interface OpeningsView<Response> {
  readonly responseSchema: v.GenericSchema<unknown, Response>;
  respond(result: OpeningResult | RetryResult): Response;
  /** Ends in `onStarterPosted` or `onStarterFailed`. The view tells the author of a failure. */
  postStarter(opening: Opening): void;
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

/** `threadId` is null until the starter message has been posted. */
const rowSchema = v.object({ opening: openingSchema, threadId: v.nullable(v.string()) });

type Row = v.InferOutput<typeof rowSchema>;

export function openingsTable(ledger: Ledger): Table<Row> {
  return ledger.table("openings", rowSchema);
}

export class Openings<Response> extends HubPart {
  static readonly id = "openings";
  readonly viewOwner: OpeningsViewOwner;
  readonly #hub: HubContext<OpeningsView<Response>>;
  readonly #rows: Table<Row>;
  readonly #responses: IdempotencyLog<Response>;
  readonly #deliveries: RetryingCalls;

  constructor(hub: HubContext<OpeningsView<Response>>) {
    super();
    const { engine, view } = hub;
    const rows = openingsTable(engine.ledger);
    this.#hub = hub;
    this.#rows = rows;
    this.#responses = new IdempotencyLog(engine.ledger, view.responseSchema);
    this.#deliveries = new RetryingCalls(engine);
    this.viewOwner = {
      find: (id) => rows.get(id)?.opening,
      onStarterPosted(id, threadId, isForumPost): void {
        const row = rows.get(id);
        if (!row) return;
        rows.put(id, { opening: { ...row.opening, isForumPost }, threadId });
        for (const part of hub.parts) part.onOpened(row.opening.firstMessage, threadId);
      },
      onStarterFailed(id, reason): void {
        const trigger = rows.get(id)?.opening.firstMessage.trigger;
        const cause = `the bot could not open a thread in that channel (${reason}). Check its permissions there.`;
        rows.delete(id);
        if (!trigger) return;
        for (const part of hub.parts)
          part.onOutcome({ kind: "outcome", id, trigger, outcome: { kind: "failed", cause, spent: 0 } });
      },
    };
  }

  /** Like `add`, for a caller that may repeat itself. A repeat of the first message's id gets the same response. */
  open(opening: Opening): Response {
    const { engine, view } = this.#hub;
    const { firstMessage: message, reply } = opening;
    const store = (): OpeningResult => this.add(opening);
    return storeOnce(this.#responses, engine.now, { message, reply, store, respond: (result) => view.respond(result) });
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
    this.#hub.view.retryPosts();
    // A fork has no reply in which it could be refused, and its receipt already says that it is done.
    if (opening.reply && this.isFull) return { kind: "full", limit: OPENINGS_LIMIT, text };
    this.#rows.put(id, { opening, threadId: null });
    this.#hub.view.postStarter(opening);
    return { kind: "stored" };
  }

  /** Returns the next wake-up time. */
  override advance(): number {
    return Math.min(this.#deliver(), this.#hub.view.advance());
  }

  #deliver(): number {
    const posted = this.#rows
      .all()
      .flatMap(({ opening, threadId }) => (threadId === null ? [] : [[threadId, { opening, threadId }] as const]));
    return this.#deliveries.runEach(new Map(posted), (call, { opening: { firstMessage, ...newThread }, threadId }) => {
      const message: IncomingMessage = { ...firstMessage, receipt: { kind: "post", reply: null }, newThread };
      return call.run(
        (done) => this.#hub.ports.callThread(threadId, (thread) => thread.receiveMessage(threadId, message), done),
        () => this.#rows.delete(message.id),
      );
    });
  }
}
