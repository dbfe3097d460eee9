/**
 * The operations that are under way, each with the private reply that shows it. A row holds what the worker has
 * reported, apart from a view's details, and never what the owner has typed.
 */
import * as v from "valibot";
import { type CommandReply, commandReplySchema } from "../../../edge/conversation/message.ts";
import type { DiscordClient, DiscordRequest, DiscordResult } from "../../../edge/discord/api/requests.ts";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { REPLY_TRUSTED_MS } from "../../../edge/discord/outbox/plan.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { Queries, type QueryOutcome, type QueryRequest } from "../../../edge/hub/queries.ts";
import { logError, RetryingCalls } from "../../../edge/runtime/calls.ts";
import type { Table } from "../../../edge/runtime/ledger.ts";
import { timeouts } from "../../../edge/runtime/timeouts.ts";
import { NO_THREAD } from "../../../protocol/contract.ts";
import { type OperationAction, type OperationView, operationViewSchema, queries } from "../contract.ts";
import { renderOperation } from "./render.ts";

/** An operation whose machine never came back, or that Discord never showed, is forgotten after this long. */
const KEPT_MS = 24 * 60 * 60_000;

const rowSchema = v.object({
  /** The id of the command that started it. */
  id: v.string(),
  machineId: v.string(),
  userId: v.string(),
  /** That of the latest command or press, whose token lasts longest. */
  reply: commandReplySchema,
  /** Null until the worker has reported. */
  view: v.nullable(operationViewSchema),
  /** The view has details, which are kept only in memory. */
  hasDetails: v.optional(v.boolean()),
  /** Counts the views. Discord is up to date when `shownRevision` is the same. */
  revision: v.number(),
  shownRevision: v.number(),
});
type Row = v.InferOutput<typeof rowSchema>;

type NewOperation = Pick<Row, "id" | "machineId" | "userId" | "reply">;

function isOpen({ view }: Row): boolean {
  return view === null || view.state === "running";
}

export class Operations extends HubPart {
  static readonly id = "operations";
  readonly #hub: FeatureHub;
  readonly #rows: Table<Row>;
  readonly #calls: RetryingCalls;
  /** The details of each operation's latest view. A null means that they were lost, and the worker was asked for them. */
  readonly #details = new Map<string, string | null>();

  constructor(hub: FeatureHub) {
    super();
    const { engine } = hub;
    this.#hub = hub;
    this.#rows = engine.ledger.table("operations", rowSchema);
    this.#calls = new RetryingCalls(engine);
  }

  /** The Hub then keeps `operation.reply` up to date. `query` is not stored. A repeat stores nothing new. */
  async start(
    operation: NewOperation,
    query: Omit<QueryRequest, "threadId"> & { readonly queryName: string },
  ): Promise<QueryOutcome> {
    const { id } = operation;
    if (!this.#rows.get(id)) this.#rows.put(id, { ...operation, view: null, revision: 0, shownRevision: 0 });
    const outcome = await this.#send(operation, query);
    if (outcome.kind === "failed" && !outcome.isUnanswered) this.#hub.engine.step(() => this.#rows.delete(id));
    return outcome;
  }

  /** `action` is not stored. */
  async continue(id: string, reply: CommandReply, action: OperationAction): Promise<QueryOutcome> {
    const operation = this.#rows.get(id);
    if (!operation || !isOpen(operation))
      return { kind: "failed", cause: "this has ended already. Use the command again if you need to." };
    const outcome = await this.#sendAction(operation, action);
    const row = this.#rows.get(id);
    // A failure is answered with a new message, and the token of that press then edits the new message.
    if (outcome.kind === "ok" && row) this.#hub.engine.step(() => this.#rows.put(id, { ...row, reply }));
    return outcome;
  }

  /** An operation may have moved on while the socket was down, or have been lost with its worker. */
  override onMachineConnected(machineId: string): void {
    for (const row of this.#rows.all())
      if (row.machineId === machineId && isOpen(row)) void this.#sendAction(row, { kind: "show" });
  }

  #sendAction(operation: NewOperation, action: OperationAction): Promise<QueryOutcome> {
    return this.#send(operation, { queryName: queries["continue-operation"].name, action });
  }

  #send(
    { id, machineId, userId }: NewOperation,
    query: { readonly queryName: string; readonly [field: string]: unknown },
  ): Promise<QueryOutcome> {
    const placement = { authorId: userId, parentId: null, target: { machineId, project: null } };
    return this.#hub.use(Queries).send({ ...query, threadId: NO_THREAD, operationId: id }, placement);
  }

  /** A machine can report only on its own operations. */
  onView(machineId: string, id: string, { details, ...view }: OperationView): void {
    const row = this.#rows.get(id);
    if (row?.machineId !== machineId || !isOpen(row)) return;
    if (JSON.stringify(view) === JSON.stringify(row.view) && details === this.#details.get(id)) return;
    if (details === undefined) this.#details.delete(id);
    else this.#details.set(id, details);
    this.#rows.put(id, { ...row, view, hasDetails: details !== undefined, revision: row.revision + 1 });
  }

  /** Returns null if the view cannot be shown before the worker has reported it again. */
  #viewOf(row: Row): OperationView | null {
    const { id, view, hasDetails } = row;
    const details = this.#details.get(id);
    if (!view || !hasDetails) return view;
    if (typeof details === "string") return { ...view, details };
    if (details === undefined) {
      this.#details.set(id, null);
      void this.#sendAction(row, { kind: "show" });
    }
    return null;
  }

  /** Shows the views that have changed. Returns the next wake-up time. */
  override advance(): number {
    for (const { id, reply } of this.#rows.all()) if (this.#hub.engine.now - reply.at > KEPT_MS) this.#rows.delete(id);
    const due = this.#rows.all().flatMap((row) => {
      const { id, machineId, userId, reply, revision, shownRevision } = row;
      const view = revision === shownRevision ? null : this.#viewOf(row);
      if (!view) return [];
      const machine = this.#hub.use(Machines).find(machineId)?.name ?? null;
      return [[id, { id, userId, reply, view, revision, machine }] as const];
    });
    return this.#calls.runEach(new Map(due), (call, update) =>
      call.run(
        (done) => void showOperation(this.#hub.view.discord, update).then(done).catch(logError),
        () => this.#onShown(update),
      ),
    );
  }

  #onShown({ id, revision }: OperationUpdate): void {
    const row = this.#rows.get(id);
    if (row?.revision === revision && !isOpen(row)) this.#rows.delete(id);
    else if (row) this.#rows.put(id, { ...row, shownRevision: revision });
  }
}

const channelSchema = v.object({ id: v.string() });

/**
 * Shows an operation in its private reply. Once that can no longer be edited, its questions and its end go to a DM.
 * Resolves with null if it should be tried again. What Discord refuses for good is given up.
 */
async function showOperation(discord: DiscordClient, update: OperationUpdate): Promise<true | null> {
  const { id, userId, reply, view, revision, machine } = update;
  const call = (request: DiscordRequest): Promise<DiscordResult> => new Promise((done) => discord.call(request, done));
  const body = renderOperation(id, machine, view);
  const age = Date.now() - reply.at;
  if (age < REPLY_TRUSTED_MS) {
    const result = await call({ kind: "edit-reply", reply, body });
    if (result.kind === "ok") return true;
    // An edit can reach Discord before the response that creates the reply.
    if (isTemporary(result) || age < timeouts.replyCreationMs) return null;
  }
  if (view.state === "running" && !view.question && !view.link) return true;
  const opened = await call({ kind: "open-dm", userId });
  if (opened.kind !== "ok" || !v.is(channelSchema, opened.json)) return isTemporary(opened) ? null : true;
  const nonce = `op.${BigInt(id).toString(36)}.${revision.toString(36)}`;
  return isTemporary(await call({ kind: "create", channelId: opened.json.id, body, nonce, file: undefined }))
    ? null
    : true;
}

function isTemporary({ kind }: DiscordResult): boolean {
  return kind === "unsure" || kind === "limited";
}

interface OperationUpdate {
  readonly id: string;
  readonly userId: string;
  readonly reply: CommandReply;
  readonly revision: number;
  readonly machine: string | null;
  readonly view: OperationView;
}
