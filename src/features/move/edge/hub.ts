/**
 * The Hub's part of a move. It decides nothing: it repeats the Thread's latest order until the machine has reported,
 * and stores the pieces that are on their way. A machine that is offline gets its last order when it connects again.
 */
import * as v from "valibot";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { NEVER } from "../../../edge/runtime/engine.ts";
import type { Table } from "../../../edge/runtime/ledger.ts";
import type { DataOf } from "../../../protocol/contract.ts";
import {
  type machineEvents,
  type Order,
  orderSchema,
  PIECES_LIMIT,
  queries,
  type Report,
  reportSchema,
  type Step,
} from "../contract.ts";
import { recipientOf } from "./decision.ts";

/** Calls can overtake each other, so an order replaces only one of a lower rank. */
const RANKS: Readonly<Record<Step, number>> = {
  inspect: 0,
  check: 1,
  pack: 2,
  receive: 3,
  activate: 4,
  cancel: 4,
  release: 5,
};

/** A move that its Thread has not ended by then is one that the Thread has forgotten, as after a restore. */
const FORGOTTEN_AFTER_MS = 24 * 60 * 60_000;
/** Deleting a piece reads it, and no step may hold up the other threads for long. */
const PIECES_DELETED_AT_ONCE = 16;

const rowSchema = v.object({
  threadId: v.string(),
  move: v.number(),
  source: v.string(),
  target: v.string(),
  order: orderSchema,
  orderedAt: v.number(),
  /** The machines that have yet to report on `order`. */
  awaited: v.array(v.string()),
  report: v.nullable(reportSchema),
  /** Every stored piece has a lower index. */
  pieceCount: v.number(),
});
type Row = v.InferOutput<typeof rowSchema>;

export type OrderRequest = Pick<Row, "threadId" | "move" | "source" | "target" | "order">;

export interface OrderStatus {
  readonly report: Report | null;
  /** Whether the order's recipient is connected. */
  readonly isOnline: boolean;
  /** It is null if the target was revoked. */
  readonly target: { readonly name: string; readonly users: string[] } | null;
}

function keyOf({ threadId, move }: Pick<Row, "threadId" | "move">): string {
  return `${threadId}-${move}`;
}

function isDecided({ order }: Row): boolean {
  return RANKS[order.step] >= RANKS.activate;
}

export class Moves extends HubPart {
  static readonly id = "moves";
  readonly #hub: FeatureHub;
  readonly #rows: Table<Row>;
  /** In base64. */
  readonly #pieces: Table<string>;

  constructor(hub: FeatureHub) {
    super();
    this.#hub = hub;
    this.#rows = hub.engine.ledger.table("moves", rowSchema);
    this.#pieces = hub.engine.ledger.table("move-pieces", v.string());
  }

  /** Gives the order, unless it has its report or a later order was given. The Thread repeats this to learn the outcome. */
  order(request: OrderRequest): OrderStatus {
    const { order, target } = request;
    const known = this.#rows.get(keyOf(request));
    const isNew = !known || RANKS[order.step] > RANKS[known.order.step];
    const row = isNew ? this.#give({ pieceCount: 0, ...known, ...request }, order) : known;
    this.#send(row, row.awaited);
    const machine = this.#hub.use(Machines).find(target);
    return {
      report: row.order.step === order.step ? row.report : null,
      isOnline: this.#hub.ports.isConnected(request[recipientOf(order)]),
      target: machine ? { name: machine.name, users: machine.users } : null,
    };
  }

  /** A failed order that ends a move stays due, and is given again when its machine next connects. */
  onReport(machineId: string, { step, report, ...move }: DataOf<(typeof machineEvents)["move-report"]>): void {
    const row = this.#rows.get(keyOf(move));
    if (row?.order.step !== step || !row.awaited.includes(machineId)) return;
    if (isDecided(row) && report.kind === "failed") return;
    if (step !== "activate")
      return this.#rows.put(keyOf(row), { ...row, report, awaited: row.awaited.filter((id) => id !== machineId) });
    this.#send(this.#give(row, { step: "release" }), [row.source]);
  }

  /** Returns false unless that machine is packing that move. */
  putPiece(machineId: string, threadId: string, move: number, index: number, base64: string): boolean {
    const row = this.#rows.get(keyOf({ threadId, move }));
    if (row?.order.step !== "pack" || !row.awaited.includes(machineId) || index >= PIECES_LIMIT) return false;
    this.#pieces.put(`${keyOf(row)}-${index}`, base64);
    if (index >= row.pieceCount) this.#rows.put(keyOf(row), { ...row, pieceCount: index + 1 });
    return true;
  }

  /** Returns null unless that machine is receiving that move. */
  getPiece(machineId: string, threadId: string, move: number, index: number): string | null {
    const row = this.#rows.get(keyOf({ threadId, move }));
    if (row?.order.step !== "receive" || row.target !== machineId) return null;
    return this.#pieces.get(`${keyOf(row)}-${index}`) ?? null;
  }

  override onMachineConnected(machineId: string): void {
    for (const row of this.#rows.all().sort((a, b) => a.move - b.move))
      if (row.awaited.includes(machineId)) this.#send(row, [machineId]);
  }

  /** Deletes the pieces of the moves that are over, and then the rows that await nothing. */
  override advance(): number {
    const { now } = this.#hub.engine;
    const wakeTimes = this.#rows.all().map((row) => {
      const forgottenAt = row.orderedAt + FORGOTTEN_AFTER_MS;
      if (!isDecided(row) && now < forgottenAt) return forgottenAt;
      const pieceCount = Math.max(0, row.pieceCount - PIECES_DELETED_AT_ONCE);
      for (let index = pieceCount; index < row.pieceCount; index++) this.#pieces.delete(`${keyOf(row)}-${index}`);
      if (pieceCount < row.pieceCount) this.#rows.put(keyOf(row), { ...row, pieceCount });
      if (pieceCount > 0) return now + 1;
      if (!isDecided(row) || !this.#isStillDue(row)) this.#rows.delete(keyOf(row));
      return NEVER;
    });
    return Math.min(...wakeTimes);
  }

  /** If the target was revoked, the source's copy is the only one within reach, and `/clear` can return the thread to it. */
  #isStillDue({ order, target, awaited }: Row): boolean {
    const isPaired = (id: string): boolean => Boolean(this.#hub.use(Machines).find(id));
    return awaited.some(isPaired) && (order.step !== "release" || isPaired(target));
  }

  #give(move: Omit<Row, "orderedAt" | "awaited" | "report">, order: Order): Row {
    const awaited = order.step === "cancel" ? [move.source, move.target] : [move[recipientOf(order)]];
    const row = { ...move, order, orderedAt: this.#hub.engine.now, awaited, report: null };
    this.#rows.put(keyOf(row), row);
    return row;
  }

  /** No query of the Hub's has the number 0, so the machine's immediate answer is ignored. */
  #send({ threadId, move, order }: Row, machineIds: readonly string[]): void {
    const { engine, ports } = this.#hub;
    const query = { queryName: queries["move-order"].name, threadId, project: null, move, order };
    for (const id of machineIds) engine.afterCommit(() => ports.sendFrame(id, { type: "query", number: 0, query }));
  }
}
