/** Carries out a move in its Thread: it stores what decision.ts decides, and gives the Hub the orders that follow. */
import * as v from "valibot";
import type { Caller } from "../../../edge/conversation/actions.ts";
import { moveToMachine } from "../../../edge/conversation/connection.ts";
import { storeSystemMessage } from "../../../edge/conversation/inbox.ts";
import type { InboxMessage } from "../../../edge/conversation/message.ts";
import { admits } from "../../../edge/conversation/placement.ts";
import { RecordPart } from "../../../edge/conversation/state/record.ts";
import { requestStop } from "../../../edge/conversation/stop.ts";
import { isWorkerBusy } from "../../../edge/conversation/thread.ts";
import type { FeatureThread } from "../../../edge/discord/feature.ts";
import { RetryingCall, RetryingCalls } from "../../../edge/runtime/calls.ts";
import { NEVER } from "../../../edge/runtime/engine.ts";
import { timeouts } from "../../../edge/runtime/timeouts.ts";
import { createPayload } from "../../../protocol/contract.ts";
import { requests } from "../contract.ts";
import { moveObstacles } from "./api.ts";
import {
  afterPause,
  afterReport,
  type Failure,
  type MachineRef,
  type Move,
  moveSchema,
  pollIntervalMs,
  type Transition,
  whileWaiting,
} from "./decision.ts";
import { Moves, type OrderStatus } from "./hub.ts";
import { obstacles, renderEnded, renderFailure, renderMoved, renderProgress } from "./render.ts";

export const GO_ON_AFTER_PAUSE =
  "Your run was paused between two steps, and every tool call so far has ended. Go on with the task.";

/** A worker that restarts, or an edge that is deployed, is back well within this time. */
function offlineLimitMs(): number {
  return 4 * timeouts.unreachableMs;
}

const outcomeSchema = v.object({
  move: v.number(),
  source: v.string(),
  target: v.string(),
  step: v.picklist(["activate", "cancel"]),
});

const schema = v.object({
  move: v.nullish(moveSchema, null),
  lastMoveNumber: v.optional(v.number(), 0),
  /** The moves that have ended, until the Hub has stored how. */
  moveOutcomes: v.optional(v.array(outcomeSchema), []),
});

function postKeyOf({ number }: Move): string {
  return `move:${number}`;
}

export class Handover extends RecordPart<v.InferOutput<typeof schema>> {
  readonly #thread: FeatureThread;
  readonly #orderCall: RetryingCall;
  readonly #outcomeCalls: RetryingCalls;
  #nextPollAt = 0;
  /** The socket and the run for which a pause was last requested. */
  #pauseKey = "";

  constructor(thread: FeatureThread) {
    super(thread.engine.ledger, schema);
    this.#thread = thread;
    this.#orderCall = new RetryingCall(thread.engine);
    this.#outcomeCalls = new RetryingCalls(thread.engine);
  }

  /** Returns why the thread cannot move there, in Markdown, or null if the move has begun. */
  start({ person, isOwner }: Caller, target: MachineRef): string | null {
    const thread = this.#thread;
    const { assignment } = thread.assignment.value;
    const { sessionInfo } = thread.session.value;
    if (this.value.move) return obstacles.moving(this.value.move.target);
    if (!assignment || !sessionInfo) return obstacles.notBegun;
    if (!sessionInfo.hasWorktree) return obstacles.noWorktree;
    if (assignment.machineId === target.id) return obstacles.sameMachine(target);
    const source = { id: assignment.machineId, name: assignment.machine };
    const obstacle = this.#findObstacle(source);
    if (obstacle !== null) return obstacle;
    // The number comes from the clock, so that it is higher than any that the Thread has forgotten.
    const number = Math.max(thread.now, this.value.lastMoveNumber + 1, (assignment.movedAt ?? 0) + 1);
    const phase = { kind: "checking", order: { step: "inspect" } } as const;
    const move = { number, source, target, person, isOwner, phase, since: thread.now, offlineSince: null };
    this.update({ move, lastMoveNumber: number });
    this.#nextPollAt = 0;
    const to = { kind: "channel", id: thread.channel.value.threadId } as const;
    thread.outbox.add({ key: postKeyOf(move), to, body: renderProgress(move), lifecycle: "live" });
    return null;
  }

  /** Does nothing if no move is in progress. */
  cancel(): void {
    this.#apply({ kind: "fail", failure: { kind: "cancelled" } });
  }

  /** The run is about to end. It goes on wherever the thread then is, unless someone has stopped it meanwhile. */
  onPaused(): void {
    const { requests: pending, inbox } = this.#thread;
    const isStopped = pending.pendingStop?.kind === "stop" || pending.pendingStop?.kind === "clear";
    if (!isStopped && !inbox.unread().some(({ kind, job }) => kind === "system" && !job))
      storeSystemMessage(this.#thread, GO_ON_AFTER_PAUSE);
  }

  /** Returns the next wake-up time. */
  advance(): number {
    const before = this.value.move;
    if (!before && this.value.moveOutcomes.length === 0) return NEVER;
    const reason = before && this.#findObstacle(before.source);
    if (reason) this.#apply({ kind: "fail", failure: { kind: "obstacle", reason } });
    if (this.value.move?.phase.kind === "pausing") this.#pause(this.value.move);
    const { move } = this.value;
    // The core has already decided what to submit in this step, so the messages that were held need another.
    const moveAt = move ? this.#poll(move) : before ? this.#thread.now + 1 : NEVER;
    return Math.min(moveAt, this.#reportOutcomes());
  }

  #findObstacle(source: MachineRef): string | null {
    const thread = this.#thread;
    const { assignment, revoked } = thread.assignment.value;
    if (revoked) return obstacles.revoked(source);
    if (thread.channel.isGone || assignment?.machineId !== source.id) return obstacles.elsewhere(source);
    if (thread.session.value.isInTerminal) return obstacles.terminal;
    const isOwnersJob = ({ job }: InboxMessage): boolean =>
      thread.hooks.jobs.get(job?.kind ?? "")?.isOwnerOnly === true;
    if (thread.inbox.inState("waiting").some(isOwnersJob)) return obstacles.ownersDecision(source);
    return moveObstacles.valuesIn(thread.features).flatMap((find) => find(thread) ?? [])[0] ?? null;
  }

  /** A message that pi has queued would start a new run after the pause, so the Thread takes those back first. */
  #pause(move: Move): void {
    const thread = this.#thread;
    const [{ phase }, { connection, inbox, runs, now }] = [move, thread];
    if (!isWorkerBusy(thread)) return this.#apply(afterPause(move, now));
    const hasSubmitted = inbox.unread().some(({ state }) => state.kind === "submitted");
    const key = `${move.number} ${connection.epoch} ${runs.current?.id}`;
    if (hasSubmitted && phase.kind === "pausing" && !phase.hasRecalled) {
      this.update({ move: { ...move, phase: { ...phase, hasRecalled: true } } });
      requestStop(thread, "recall");
    } else if (runs.current && connection.isReady && !thread.requests.pendingStop && key !== this.#pauseKey) {
      thread.engine.afterCommit(() => (this.#pauseKey = key));
      thread.sendFrame({ type: "feature", ...createPayload(requests["move-pause"], {}) });
    }
    this.#apply(whileWaiting(this.value.move ?? move, connection.isConnected, now, offlineLimitMs()));
  }

  #poll(move: Move): number {
    const thread = this.#thread;
    const { number, source, target, phase, offlineSince } = move;
    if (phase.kind === "pausing") return offlineSince === null ? NEVER : offlineSince + offlineLimitMs();
    if (thread.now < this.#nextPollAt) return this.#nextPollAt;
    const { threadId } = thread.channel.value;
    const request = { threadId, move: number, source: source.id, target: target.id, order: phase.order };
    return this.#orderCall.run<OrderStatus>(
      (done) => thread.callHub(Moves, (moves) => moves.order(request), done),
      (status) => {
        const current = this.value.move;
        if (current?.number === number && current.phase.order.step === phase.order.step)
          this.#onStatus(current, status);
      },
    );
  }

  #onStatus(move: Move, { report, isOnline, target }: OrderStatus): void {
    const thread = this.#thread;
    const { now } = thread;
    const fail = (failure: Failure): void => this.#apply({ kind: "fail", failure });
    const reason = this.#findObstacle(move.source);
    if (reason !== null) return fail({ kind: "obstacle", reason });
    if (!target) return fail({ kind: "revoked", machine: move.target });
    if (!admits(target, move.person.id)) return fail({ kind: "not-admitted", machine: move.target });
    this.#nextPollAt = report ? 0 : now + pollIntervalMs(move, now);
    const next = report ? afterReport(move, report, now) : whileWaiting(move, isOnline, now, offlineLimitMs());
    if (next.kind !== "commit") return this.#apply(next);
    const { project } = next;
    const machine = { machineId: move.target.id, machine: target.name, users: target.users };
    moveToMachine(thread, { ...machine, project, movedAt: move.number });
    // The target reports the rest when it first opens the session.
    const { sessionInfo } = thread.session.value;
    if (sessionInfo)
      thread.session.setInfo({ ...sessionInfo, project, sandbox: next.received.isSandboxed ? "on" : "off" });
    this.#end(move, "activate");
    thread.outbox.edit(postKeyOf(move), renderMoved(move, next), "result");
  }

  #apply(transition: Transition): void {
    const { move } = this.value;
    const { outbox, post, assignment } = this.#thread;
    if (move && transition.kind === "next") {
      this.update({ move: transition.move });
      outbox.edit(postKeyOf(move), renderProgress(transition.move));
    } else if (move && transition.kind === "fail") {
      const { failure } = transition;
      this.#end(move, "cancel");
      outbox.edit(postKeyOf(move), renderEnded(move), "closed");
      post(renderFailure(move, failure, assignment.machineName), failure.kind === "cancelled" ? null : move.person.id);
    }
  }

  #end({ number, source, target }: Move, step: "activate" | "cancel"): void {
    const outcome = { move: number, source: source.id, target: target.id, step };
    this.update({ move: null, moveOutcomes: [...this.value.moveOutcomes, outcome] });
  }

  #reportOutcomes(): number {
    const thread = this.#thread;
    const { threadId } = thread.channel.value;
    const byNumber = new Map(this.value.moveOutcomes.map((outcome) => [String(outcome.move), outcome]));
    return this.#outcomeCalls.runEach(byNumber, (call, { step, ...ended }) =>
      call.run<OrderStatus>(
        (done) => thread.callHub(Moves, (moves) => moves.order({ ...ended, threadId, order: { step } }), done),
        () => this.update({ moveOutcomes: this.value.moveOutcomes.filter(({ move }) => move !== ended.move) }),
      ),
    );
  }
}
