/**
 * A move as a state machine. These functions change nothing. The source owns the thread in every phase up to
 * `receiving`, and the one transition out of that phase that is not a failure makes the target the owner.
 */
import * as v from "valibot";
import { personSchema } from "../../../edge/conversation/message.ts";
import { type LeftBehind, leftBehindSchema, type Order, orderSchema, type Report, type ReportOf } from "../contract.ts";

const machineSchema = v.object({ id: v.string(), name: v.string() });
export type MachineRef = v.InferOutput<typeof machineSchema>;

const phaseSchema = v.variant("kind", [
  // The run goes on while the source is inspected and the target is checked.
  v.object({ kind: v.literal("checking"), order: orderSchema }),
  // The Thread takes back what pi has not read, and waits for the worker to have nothing in progress.
  v.object({ kind: v.literal("pausing"), project: v.string(), order: orderSchema, hasRecalled: v.boolean() }),
  v.object({ kind: v.literal("packing"), project: v.string(), order: orderSchema }),
  v.object({ kind: v.literal("receiving"), project: v.string(), order: orderSchema, left: leftBehindSchema }),
]);
type Phase = v.InferOutput<typeof phaseSchema>;

export const moveSchema = v.object({
  number: v.number(),
  source: machineSchema,
  target: machineSchema,
  person: personSchema,
  isOwner: v.boolean(),
  phase: phaseSchema,
  /** When the phase's order was first given. */
  since: v.number(),
  /** Since when the machine that the phase waits for has been offline. */
  offlineSince: v.nullable(v.number()),
});
export type Move = v.InferOutput<typeof moveSchema>;

/** A machine that is online has this long for one order. */
export const ORDER_LIMIT_MS = 30 * 60_000;

export type Failure =
  | { readonly kind: "refused"; readonly machine: MachineRef; readonly cause: string }
  | { readonly kind: "offline" | "revoked" | "too-slow" | "not-admitted"; readonly machine: MachineRef }
  /** `reason` is a sentence in Markdown. */
  | { readonly kind: "obstacle"; readonly reason: string }
  | { readonly kind: "cancelled" };

export type Transition =
  | { readonly kind: "stay" }
  | { readonly kind: "next"; readonly move: Move }
  | { readonly kind: "fail"; readonly failure: Failure }
  | {
      readonly kind: "commit";
      readonly project: string;
      readonly left: LeftBehind;
      readonly received: ReportOf<"received">;
    };

export function recipientOf({ step }: Pick<Order, "step">): "source" | "target" {
  return step === "inspect" || step === "pack" || step === "release" ? "source" : "target";
}

function enter(move: Move, phase: Phase, now: number): Transition {
  return { kind: "next", move: { ...move, phase, since: now, offlineSince: null } };
}

/** `report` answers the order of the move's phase. */
export function afterReport(move: Move, report: Report, now: number): Transition {
  const { phase, isOwner: mayLeaveSandbox } = move;
  const { step } = phase.order;
  if (report.kind === "inspected" && step === "inspect") {
    const { kind: _, ...project } = report;
    return enter(move, { kind: "checking", order: { step: "check", ...project, mayLeaveSandbox } }, now);
  }
  if (report.kind === "checked" && step === "check") {
    const { project, shared } = report;
    return enter(move, { kind: "pausing", project, order: { step: "pack", shared }, hasRecalled: false }, now);
  }
  if (report.kind === "packed" && phase.kind === "packing") {
    const [{ project }, { pieces, digest, left }] = [phase, report];
    const order = { step: "receive", project, pieces, digest, mayLeaveSandbox } as const;
    return enter(move, { kind: "receiving", project, order, left }, now);
  }
  if (report.kind === "received" && phase.kind === "receiving")
    return { kind: "commit", project: phase.project, left: phase.left, received: report };
  const cause = report.kind === "failed" ? report.cause : "its answer was not valid.";
  return { kind: "fail", failure: { kind: "refused", machine: move[recipientOf(phase.order)], cause } };
}

/** The source has nothing of the thread's in progress. */
export function afterPause(move: Move, now: number): Transition {
  const { phase } = move;
  if (phase.kind !== "pausing") return { kind: "stay" };
  return enter(move, { kind: "packing", project: phase.project, order: phase.order }, now);
}

/** The machine that the phase waits for has not finished. A run's step has no time limit, because Stop can end it. */
export function whileWaiting(move: Move, isOnline: boolean, now: number, offlineLimitMs: number): Transition {
  const { phase, since, offlineSince } = move;
  const machine = move[recipientOf(phase.order)];
  if (phase.kind !== "pausing" && now - since >= ORDER_LIMIT_MS)
    return { kind: "fail", failure: { kind: "too-slow", machine } };
  if (isOnline)
    return offlineSince === null ? { kind: "stay" } : { kind: "next", move: { ...move, offlineSince: null } };
  if (offlineSince === null) return { kind: "next", move: { ...move, offlineSince: now } };
  return now - offlineSince >= offlineLimitMs
    ? { kind: "fail", failure: { kind: "offline", machine } }
    : { kind: "stay" };
}

/** Each question to the Hub is a billed request, so they thin out while an order takes its time. */
export function pollIntervalMs({ since }: Move, now: number): number {
  return Math.min(5_000, Math.max(150, Math.ceil((now - since) / 5)));
}
