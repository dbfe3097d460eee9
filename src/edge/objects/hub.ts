import { DurableObject } from "cloudflare:workers";
import type { Application } from "../../protocol/application.ts";
import { encodeFrame, parseFrame } from "../../protocol/codec.ts";
import { type HubFrame, machineFrameSchema } from "../../protocol/control.ts";
import { CLOSE, SILENCE_LIMIT_MS } from "../../protocol/frames.ts";
import {
  type MachineAutocomplete,
  NO_THREAD,
  type OperationAction,
  type OperationRequest,
} from "../../protocol/operations.ts";
import type { CommandReply, Opening } from "../conversation/message.ts";
import type { Assignment, AttachRequest, AttachResponse, PlacementRequest } from "../conversation/placement.ts";
import { callThread, type Env, type HubApi } from "../discord/env.ts";
import type { InteractionResponse } from "../discord/render/response.ts";
import { discordOpeningsView } from "../discord/views/openings.ts";
import { showOperation } from "../discord/views/operations.ts";
import { HubCore, type HubPorts, type PickedMessage } from "../hub/core.ts";
import type { JoinCode, JoinResult, MachineProfile, MachineStatus, Membership } from "../hub/machines.ts";
import type { NewOperation } from "../hub/operations.ts";
import { Queries, type QueryOutcome, type QueryRequest } from "../hub/queries.ts";
import { discordClientOf, platformOf, runAlarm, toCallback } from "./platform.ts";
import { acceptSocket, answerPings, hasOwnProtocol, infoOf, lastPingAt, openSockets } from "./sockets.ts";
import type { ThreadSummary } from "../conversation/summary.ts";
import type { ThreadList, ThreadSearch } from "../hub/thread-list.ts";
import type { SendRequest, SentMessage } from "../../protocol/sending.ts";
import type { PiSchedule } from "../../protocol/pi-schedules.ts";
import type { HubReport } from "../conversation/state/tracked.ts";
import type { SendResult } from "../hub/sent-messages.ts";
import type { Delivery, DeliveryResult } from "../hub/triggers/deliveries.ts";
import type { RefusalReason } from "../hub/triggers/refusals.ts";
import type { Hook } from "../hub/triggers/trigger.ts";
import type {
  ListedTrigger,
  NewTrigger,
  TriggerCaller,
  TriggerChange,
  TriggerResult,
} from "../hub/triggers/triggers.ts";

/** The one Durable Object that knows every machine. A control socket's tag is its machine's id. */
export class Hub extends DurableObject<Env> implements HubApi {
  readonly #core: HubCore<InteractionResponse>;
  readonly #queries: Queries;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    answerPings(ctx);
    const ports = hubPorts(ctx, env);
    this.#core = new HubCore(ports, discordOpeningsView(discordClientOf(ctx, env)));
    this.#queries = new Queries({
      ...ports,
      outdatedSideOf: (machineId) => this.#core.withMachines((machines) => machines.outdatedSideOf(machineId)),
    });
  }

  join(machineId: string, profile: MachineProfile, code: JoinCode | null, edgeAddress: string): JoinResult {
    const result = this.#core.withMachines((machines) => machines.join(machineId, profile, code));
    if (result === "joined") this.#core.saveAddress(edgeAddress);
    return result;
  }

  pair(interactionId: string, codeHash: string): string | null {
    return this.#core.withMachines((machines) => machines.pair(interactionId, codeHash)) ? this.#core.address : null;
  }

  revoke(machineId: string): void {
    this.#core.withAssignments((assignments) => assignments.revoke(machineId));
    for (const socket of openSockets(this.ctx, machineId)) socket.close(CLOSE.revoked);
  }

  noteMismatch(machineId: string, protocol: number): void {
    this.#core.withAssignments((assignments) => assignments.onMismatch(machineId, protocol));
  }

  machines(): MachineStatus[] {
    return this.#core.withMachines((machines) => machines.list());
  }

  membership(machineId: string): Membership {
    return this.#core.withMachines((machines) => machines.membership(machineId));
  }

  authorize(machineId: string, threadId: string): Assignment | null {
    const assignment = this.#core.withAssignments((assignments) => assignments.assignmentOf(threadId));
    return assignment !== "revoked" && assignment?.machineId === machineId ? assignment : null;
  }

  adopt(machineId: string, threadIds: readonly string[]): string[] {
    return this.#core.withAssignments((assignments) => assignments.adopt(machineId, threadIds));
  }

  requestAttach(request: AttachRequest): AttachResponse {
    return this.#core.withAssignments((assignments) => assignments.requestAttach(request));
  }

  query(request: QueryRequest, placement: PlacementRequest): Promise<QueryOutcome> {
    const assignment = this.#core.withAssignments(
      (assignments) => assignments.assignmentOf(request.threadId) ?? assignments.choose(placement),
    );
    return this.#queries.send(assignment, placement.authorId, request);
  }

  machineOf(threadId: string): string | null {
    const assignment = this.#core.withAssignments((assignments) => assignments.assignmentOf(threadId));
    return assignment === "revoked" ? null : (assignment?.machineId ?? null);
  }

  listChoices(machineId: string, userId: string, queryName: MachineAutocomplete, typed: string): Promise<QueryOutcome> {
    return this.#queryMachine({ machineId, userId }, { queryName, threadId: NO_THREAD, typed });
  }

  async startOperation(operation: NewOperation, request: OperationRequest): Promise<QueryOutcome> {
    const { id: operationId } = operation;
    this.#core.withOperations((operations) => operations.add(operation));
    const outcome = await this.#queryMachine(operation, {
      queryName: "start-operation",
      threadId: NO_THREAD,
      operationId,
      request,
    });
    if (outcome.kind === "failed" && !outcome.isUnanswered)
      this.#core.withOperations((operations) => operations.remove(operationId));
    return outcome;
  }

  async continueOperation(operationId: string, reply: CommandReply, action: OperationAction): Promise<QueryOutcome> {
    const operation = this.#core.withOperations((operations) => operations.findOpen(operationId));
    if (!operation) return { kind: "failed", cause: "this has ended already. Use the command again if you need to." };
    const outcome = await this.#sendAction(operation, action);
    // A failure is answered with a new message, and the token of that press then edits the new message.
    if (outcome.kind === "ok") this.#core.withOperations((operations) => operations.renewReply(operationId, reply));
    return outcome;
  }

  #sendAction(operation: NewOperation, action: OperationAction): Promise<QueryOutcome> {
    return this.#queryMachine(operation, {
      queryName: "continue-operation",
      threadId: NO_THREAD,
      operationId: operation.id,
      action,
    });
  }

  async #queryMachine(
    { machineId, userId }: Pick<NewOperation, "machineId" | "userId">,
    request: QueryRequest,
  ): Promise<QueryOutcome> {
    const placement = { authorId: userId, parentId: null, target: { machineId, project: null } };
    const assignment = this.#core.withAssignments((assignments) => assignments.choose(placement));
    return assignment
      ? this.#queries.send(assignment, userId, request)
      : { kind: "failed", cause: "that machine was revoked." };
  }

  openThread(opening: Opening): InteractionResponse {
    return this.#core.openThread(opening);
  }

  updateIndex(summary: ThreadSummary, activeAt: number): void {
    this.#core.withIndex((index) => index.update(summary, activeAt));
  }

  listThreads(search: ThreadSearch): ThreadList {
    return this.#core.withIndex((index) => index.list(search));
  }

  forgetThread(threadId: string): void {
    this.#core.forgetThread(threadId);
  }

  report(report: HubReport): void {
    this.#core.report(report);
  }

  address(): string {
    return this.#core.address;
  }

  addTrigger(request: NewTrigger): TriggerResult {
    return this.#core.withTriggers((triggers) => triggers.add(request));
  }

  listTriggers(caller: TriggerCaller): ListedTrigger[] {
    return this.#core.withTriggers((triggers) => triggers.list(caller));
  }

  actOnTrigger(caller: TriggerCaller, key: string, action: TriggerChange): TriggerResult {
    return this.#core.withTriggers((triggers) => triggers.act(caller, key, action));
  }

  listPiSchedules(machineId: string, threadId: string): PiSchedule[] | null {
    return this.authorize(machineId, threadId) && this.#core.withTriggers(({ ofPi }) => ofPi.list(threadId));
  }

  findHook(hookId: string): Pick<Hook, "secret" | "filter"> | undefined {
    return this.#core.withTriggers(({ deliveries }) => deliveries.findHook(hookId));
  }

  receiveDelivery(hookId: string, delivery: Delivery): DeliveryResult {
    return this.#core.withTriggers(({ deliveries }) => deliveries.receive(hookId, delivery));
  }

  refuseDelivery(hookId: string, reason: RefusalReason, event: string): void {
    this.#core.withTriggers(({ deliveries }) => deliveries.refuse(hookId, reason, event));
  }

  acceptSent(machineId: string, id: string, request: SendRequest): SendResult {
    return this.#core.withSentMessages((sent) => sent.accept(machineId, id, request));
  }

  findSent(machineId: string, id: string): SentMessage | null {
    return this.#core.withSentMessages((sent) => sent.find(machineId, id));
  }

  savePicked(id: string, picked: PickedMessage): void {
    this.#core.savePicked(id, picked);
  }

  findPicked(id: string): PickedMessage | undefined {
    return this.#core.findPicked(id);
  }

  saveApplication(tokenHash: string, application: Application): Application {
    return this.#core.saveApplication(tokenHash, application, Math.random().toString(36).padEnd(4, "0").slice(2, 4));
  }

  findApplication(tokenHash: string): Application | undefined {
    return this.#core.findApplication(tokenHash);
  }

  /** Accepts a control socket. `routes/machines.ts` has put the machine's id, the hash of its token, in the URL. */
  override fetch(request: Request): Response {
    const query = new URL(request.url).searchParams;
    if (!hasOwnProtocol(query)) return new Response(null, { status: 503 });
    const machineId = query.get("machine") ?? "";
    const machine = this.#core.withMachines((machines) => machines.find(machineId));
    if (!machine) return new Response("This machine has not joined.", { status: 401 });
    for (const older of openSockets(this.ctx, machineId)) older.close(CLOSE.replaced);
    const { 0: client, 1: server } = new WebSocketPair();
    acceptSocket(this.ctx, server, machineId);
    this.#core.withAssignments((assignments) => assignments.onMachineConnected(machine));
    // An operation may have moved on while the socket was down, or have been lost with its worker.
    for (const operation of this.#core.withOperations((operations) => operations.listOpen(machineId)))
      this.ctx.waitUntil(this.#sendAction(operation, { kind: "show" }));
    return new Response(null, { status: 101, webSocket: client });
  }

  override webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): void {
    const frame = parseFrame(machineFrameSchema, data);
    const machineId = infoOf(socket).tag;
    if (!frame) socket.close(CLOSE.badFrame);
    else if (frame.type !== "operation") this.#queries.receiveFrame(machineId, frame);
    else this.#core.withOperations((operations) => operations.onView(machineId, frame.operationId, frame.view));
  }

  /** Whether a machine is connected is read from the open sockets, so there is nothing to record. */
  override webSocketClose(): void {}

  override alarm(): Promise<void> {
    return runAlarm(this.ctx, this.#core);
  }
}

function hubPorts(ctx: DurableObjectState, env: Env): HubPorts {
  return {
    ...platformOf(ctx),
    sendFrame(machineId: string, frame: HubFrame): void {
      for (const socket of openSockets(ctx, machineId)) socket.send(encodeFrame(frame));
    },
    isConnected: (machineId) =>
      openSockets(ctx, machineId).some((socket) => Date.now() - lastPingAt(ctx, socket) < SILENCE_LIMIT_MS),
    deliverMessage: (threadId, message, done) =>
      toCallback(
        ctx,
        done,
        callThread(env, threadId, (thread) => thread.receiveMessage(threadId, message)),
      ),
    deliverTracked: (threadId, message, done) =>
      toCallback(
        ctx,
        done,
        callThread(env, threadId, (thread) => thread.receiveTracked(threadId, message)),
      ),
    showOperation: (update, done) => toCallback(ctx, done, showOperation(discordClientOf(ctx, env), update)),
    refreshIndex: (threadId, done) =>
      toCallback(
        ctx,
        done,
        callThread(env, threadId, (thread) => thread.refreshIndex(threadId)),
      ),
    notifyMachineChanged: (threadId, done) =>
      toCallback(
        ctx,
        done,
        callThread(env, threadId, (thread) => thread.machineChanged(threadId)),
      ),
    notifyRevoked: (threadId, machineId, done) =>
      toCallback(
        ctx,
        done,
        callThread(env, threadId, (thread) => thread.machineRevoked(machineId)),
      ),
  };
}
