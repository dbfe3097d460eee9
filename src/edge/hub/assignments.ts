/** Which machine and project each thread is assigned to, and which threads need their machine's worker to attach. */
import * as v from "valibot";
import { CLOSE } from "../../protocol/frames.ts";
import {
  admits,
  type Assignment,
  assignmentSchema,
  type AttachRequest,
  type AttachResponse,
  type PlacementRequest,
  type Target,
  targetSchema,
} from "../conversation/placement.ts";
import { RetryingCalls } from "../runtime/calls.ts";
import type { Engine } from "../runtime/engine.ts";
import type { Table } from "../runtime/ledger.ts";
import { ChannelProjects } from "./channel-projects.ts";
import { Machines } from "./machines.ts";
import { type HubContext, HubPart, type HubPorts } from "./part.ts";

const THREADS_PER_FRAME = 1_000;

/** `target` is null until some machine has joined. `version` is that of the thread's latest attach request. */
const threadSchema = v.object({
  target: v.nullable(targetSchema),
  version: v.number(),
  ...v.pick(assignmentSchema, ["hasAlternatives", "movedAt"]).entries,
});
const revocationSchema = v.object({ threadId: v.string(), machineId: v.string() });

export class Assignments extends HubPart {
  static readonly id = "assignments";
  readonly #hub: HubContext;
  readonly #engine: Engine;
  readonly #ports: HubPorts;
  readonly #machines: Machines;
  readonly #channels: ChannelProjects;
  readonly #threads: Table<v.InferOutput<typeof threadSchema>>;
  /** The ids of the threads that want their worker attached. */
  readonly #attachRequests: Table<string>;
  /** The threads that have yet to be told that their machine was revoked. */
  readonly #revocations: Table<v.InferOutput<typeof revocationSchema>>;
  readonly #revocationCalls: RetryingCalls;
  /** The ids of the threads that have yet to be told that the edge refuses their worker. */
  readonly #mismatchNotices: Table<string>;
  readonly #mismatchCalls: RetryingCalls;
  /** The ids of deleted threads, whose own storage is gone and so cannot refuse anything. */
  readonly #deleted: Table<number>;

  constructor(hub: HubContext) {
    super();
    const { engine, ports } = hub;
    this.#hub = hub;
    this.#engine = engine;
    this.#ports = ports;
    this.#machines = hub.use(Machines);
    this.#channels = hub.use(ChannelProjects);
    this.#revocationCalls = new RetryingCalls(engine);
    this.#threads = engine.ledger.table("threads", threadSchema);
    this.#attachRequests = engine.ledger.table("attach-requests", v.string());
    this.#revocations = engine.ledger.table("revocations", revocationSchema);
    this.#mismatchNotices = engine.ledger.table("mismatch-notices", v.string());
    this.#mismatchCalls = new RetryingCalls(engine);
    this.#deleted = engine.ledger.table("deleted", v.number());
  }

  assignmentOf(threadId: string): AttachResponse["assignment"] {
    const { target, hasAlternatives, movedAt } = this.#threads.get(threadId) ?? {};
    if (!target) return null;
    const assignment = this.#describe(target);
    if (!assignment) return "revoked";
    return { ...assignment, ...(hasAlternatives && { hasAlternatives }), ...(movedAt !== undefined && { movedAt }) };
  }

  /** Returns null unless the thread is assigned to that machine. */
  authorize(machineId: string, threadId: string): Assignment | null {
    const assignment = this.assignmentOf(threadId);
    return assignment !== "revoked" && assignment?.machineId === machineId ? assignment : null;
  }

  listThreadIds(): string[] {
    return this.#threads.storedKeys();
  }

  /** A new thread goes to its own target, else to its channel's default, else to the first machine that admits its author. */
  choose({ authorId, parentId, target }: PlacementRequest): Assignment | null {
    const wanted = target ?? this.#channels.defaultFor({ authorId, parentId });
    if (wanted) return this.#describe(wanted);
    const all = this.#machines.list();
    const machine = all.find((each) => admits(each, authorId)) ?? all[0];
    return machine ? this.#describe({ machineId: machine.id, project: null }) : null;
  }

  requestAttach(request: AttachRequest): AttachResponse {
    const { threadId, wanted, isAttached, version, placement, isReassignable, moved } = request;
    if (moved) this.#follow(threadId, moved);
    const known = this.#threads.get(threadId);
    if (known && version < known.version)
      return { assignment: this.assignmentOf(threadId), newerVersion: known.version };
    const needsTarget = !known?.target || (isReassignable && this.assignmentOf(threadId) === "revoked");
    const target = needsTarget ? this.#place(placement) : known.target;
    const hasAlternatives = needsTarget ? this.#channels.hasAlternatives(placement) : known.hasAlternatives;
    this.#threads.put(threadId, { ...known, target, version, hasAlternatives: hasAlternatives || undefined });
    const assignment = this.assignmentOf(threadId);
    if (wanted && assignment !== "revoked") this.#attachRequests.put(threadId, threadId);
    else this.#attachRequests.delete(threadId);
    if (!wanted || isAttached || !target) return { assignment };
    this.#sendAttach(target.machineId, [threadId]);
    return { assignment, refusedProtocol: this.#machines.find(target.machineId)?.refusedProtocol };
  }

  /** The machine gets every attach request that is in force, and takes the waiting threads that had no machine. */
  override onMachineConnected(machineId: string): void {
    const threadIds = this.#attachRequests.all().filter((threadId) => {
      const thread = this.#threads.get(threadId);
      if (thread?.target !== null) return thread?.target.machineId === machineId;
      this.#threads.put(threadId, { ...thread, target: { machineId, project: null } });
      return true;
    });
    for (let at = 0; at < threadIds.length; at += THREADS_PER_FRAME) {
      this.#sendAttach(machineId, threadIds.slice(at, at + THREADS_PER_FRAME));
    }
  }

  /** Only active threads are told now. An idle one finds out in the response to its next attach request. */
  revoke(machineId: string): void {
    this.#machines.revoke(machineId);
    this.#engine.afterCommit(() => this.#ports.closeSocket(machineId, CLOSE.revoked));
    for (const threadId of this.#activeThreadsOf(machineId)) {
      this.#attachRequests.delete(threadId);
      this.#revocations.put(threadId, { threadId, machineId });
    }
  }

  /** The edge has refused the machine for its protocol version. As with a revocation, only active threads are told now. */
  onMismatch(machineId: string, protocol: number): void {
    if (!this.#machines.markRefused(machineId, protocol)) return;
    for (const threadId of this.#activeThreadsOf(machineId)) this.#mismatchNotices.put(threadId, threadId);
  }

  /** Tells threads of revocations and of refused workers. Returns the next wake-up time. */
  override advance(): number {
    const byThread = new Map(this.#revocations.all().map((row) => [row.threadId, row]));
    const revocationsAt = this.#revocationCalls.runEach(byThread, (call, { threadId, machineId }) =>
      call.run(
        (done) => this.#ports.callThread(threadId, (thread) => thread.machineRevoked(machineId), done),
        () => this.#revocations.delete(threadId),
      ),
    );
    const notices = new Map(this.#mismatchNotices.all().map((threadId) => [threadId, threadId]));
    const noticesAt = this.#mismatchCalls.runEach(notices, (call, threadId) =>
      call.run(
        (done) => this.#ports.callThread(threadId, (thread) => thread.machineChanged(threadId), done),
        () => this.#mismatchNotices.delete(threadId),
      ),
    );
    return Math.min(revocationsAt, noticesAt);
  }

  override onThreadDeleted(threadId: string): void {
    this.#threads.delete(threadId);
    this.#attachRequests.delete(threadId);
    this.#mismatchNotices.delete(threadId);
    this.#deleted.put(threadId, this.#engine.now);
  }

  /** A thread that is created again from the same message has the same id, and gets a new assignment. */
  isDeleted(threadId: string): boolean {
    return !this.#threads.get(threadId) && this.#deleted.get(threadId) !== undefined;
  }

  /** Assigns to the machine those of its threads that the Hub has no record of, and returns them. */
  adopt(machineId: string, threadIds: readonly string[]): string[] {
    return threadIds.filter((threadId) => this.reserve(threadId, { machineId, project: null }));
  }

  /** Assigns a thread that the Hub has no record of, without changing its channel's default. Returns whether it did. */
  reserve(threadId: string, target: Target): boolean {
    if (this.#threads.get(threadId) || this.isDeleted(threadId)) return false;
    this.#threads.put(threadId, { target, version: 0 });
    return true;
  }

  /** Takes over the Thread's own assignment, unless the Hub knows of that move or a later one. */
  #follow(threadId: string, { machineId, project, movedAt = 0 }: Assignment): void {
    const { version = 0, movedAt: known = 0 } = this.#threads.get(threadId) ?? {};
    if (movedAt <= known) return;
    const target = { machineId, project };
    this.#threads.put(threadId, { target, version, movedAt });
    for (const part of this.#hub.parts) part.onThreadMoved(threadId, target);
  }

  #activeThreadsOf(machineId: string): string[] {
    return this.#attachRequests.all().filter((id) => this.#threads.get(id)?.target?.machineId === machineId);
  }

  #place(request: PlacementRequest): Target | null {
    const { target, parentId } = request;
    if (target?.project && parentId !== null) this.#channels.remember(parentId, target);
    const chosen = target ?? this.choose(request);
    return chosen && { machineId: chosen.machineId, project: chosen.project };
  }

  /** Returns null if the target's machine has been revoked. */
  #describe({ machineId, project }: Target): Assignment | null {
    const machine = this.#machines.find(machineId);
    return machine ? { machineId, project, machine: machine.name, users: machine.users } : null;
  }

  #sendAttach(machineId: string, threads: string[]): void {
    this.#engine.afterCommit(() => this.#ports.sendFrame(machineId, { type: "attach", threads }));
  }
}
