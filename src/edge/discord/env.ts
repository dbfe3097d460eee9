/** The Worker's environment: its settings, and the methods that each Durable Object offers to the rest of the edge. */
import type { Application } from "../../protocol/application.ts";
import type { MachineAutocomplete, OperationAction, OperationRequest } from "../../protocol/operations.ts";
import { type EdgeSettings, edgeSettingsSchema, parseSettings, SetupError } from "../../protocol/settings.ts";
import type { Caller, UserAction } from "../conversation/actions.ts";
import type { CommandReply, IncomingMessage, MessageChange, Opening } from "../conversation/message.ts";
import type { Assignment, AttachRequest, AttachResponse, PlacementRequest } from "../conversation/placement.ts";
import type { PickedMessage } from "../hub/core.ts";
import type { JoinCode, JoinResult, MachineProfile, MachineStatus, Membership } from "../hub/machines.ts";
import type { NewOperation } from "../hub/operations.ts";
import type { QueryOutcome, QueryRequest } from "../hub/queries.ts";
import { callObject, type Namespace, type Stub } from "../runtime/rpc.ts";
import type { BotIdentity } from "./api/plain-message.ts";
import type { InteractionResponse } from "./render/response.ts";
import type { ThreadSummary } from "../conversation/summary.ts";
import type { ThreadList, ThreadSearch } from "../hub/thread-list.ts";
import type { Outcome, SendRequest, SentMessage } from "../../protocol/sending.ts";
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

/** `ThreadCore` describes each method. */
export interface ThreadApi {
  receiveMessage(threadId: string, message: IncomingMessage): InteractionResponse;
  receiveTracked(threadId: string, message: IncomingMessage): { outcome: Outcome | null };
  performAction(threadId: string, caller: Caller, action: UserAction): InteractionResponse;
  messageChanged(threadId: string, messageId: string, editedAt: number, change: MessageChange): void;
  changesMissed(threadId: string, sinceId: string): void;
  callbackEnded(threadId: string, token: string, wasAccepted: boolean): void;
  refreshIndex(threadId: string): void;
  threadDeleted(threadId: string): void;
  machineRevoked(machineId: string): void;
  machineChanged(threadId: string): void;
}

export interface HubApi {
  /** `edgeAddress` is the address by which the machine reached the edge. */
  join(machineId: string, profile: MachineProfile, code: JoinCode | null, edgeAddress: string): JoinResult;
  /** Stores a join code. Returns the edge's address, or null if that interaction has been given a code already. */
  pair(interactionId: string, codeHash: string): string | null;
  revoke(machineId: string): void;
  /** The edge has refused a call from that machine, which speaks another protocol version. */
  noteMismatch(machineId: string, protocol: number): void;
  machines(): MachineStatus[];
  membership(machineId: string): Membership;
  /** Returns null unless the thread is assigned to that machine. */
  authorize(machineId: string, threadId: string): Assignment | null;
  /** Returns those of the threads that were unknown, and are now the machine's. */
  adopt(machineId: string, threadIds: readonly string[]): string[];
  requestAttach(request: AttachRequest): AttachResponse;
  /** Asks the thread's machine. If the thread has none, `placement` selects the one that a new thread would get. */
  query(request: QueryRequest, placement: PlacementRequest): Promise<QueryOutcome>;
  /** The id of the thread's machine, if it has one. */
  machineOf(threadId: string): string | null;
  listChoices(machineId: string, userId: string, queryName: MachineAutocomplete, typed: string): Promise<QueryOutcome>;
  /** The Hub then keeps `operation.reply` up to date. Neither `request` nor `action` is stored. */
  startOperation(operation: NewOperation, request: OperationRequest): Promise<QueryOutcome>;
  continueOperation(operationId: string, reply: CommandReply, action: OperationAction): Promise<QueryOutcome>;
  openThread(opening: Opening): InteractionResponse;
  updateIndex(summary: ThreadSummary, activeAt: number): void;
  forgetThread(threadId: string): void;
  listThreads(search: ThreadSearch): ThreadList;
  report(report: HubReport): void;
  /** The address by which the last machine to join reached the edge. */
  address(): string;
  addTrigger(request: NewTrigger): TriggerResult;
  listTriggers(caller: TriggerCaller): ListedTrigger[];
  actOnTrigger(caller: TriggerCaller, key: string, action: TriggerChange): TriggerResult;
  /** Returns null unless the thread is assigned to that machine. */
  listPiSchedules(machineId: string, threadId: string): PiSchedule[] | null;
  findHook(hookId: string): Pick<Hook, "secret" | "filter"> | undefined;
  receiveDelivery(hookId: string, delivery: Delivery): DeliveryResult;
  refuseDelivery(hookId: string, reason: RefusalReason, event: string): void;
  acceptSent(machineId: string, id: string, request: SendRequest): SendResult;
  findSent(machineId: string, id: string): SentMessage | null;
  savePicked(id: string, picked: PickedMessage): void;
  findPicked(id: string): PickedMessage | undefined;
  saveApplication(tokenHash: string, application: Application): Application;
  findApplication(tokenHash: string): Application | undefined;
}

export interface GatewayApi {
  /** Connects, if the Gateway is turned on. Returns the same as `warning`. */
  start(application: Application, tokenHash: string): string | null;
  /** Says why plain messages do not all arrive, or returns null if they do. */
  warning(): string | null;
  /** Forwards the thread's plain messages from the id `since` on. */
  subscribe(threadId: string, since: string): void;
  /** Forwards these threads' plain messages from now on. */
  adopt(threadIds: readonly string[]): void;
  botIdentity(): BotIdentity;
  /** The nonce of the latest post of `tiller doctor --live` that Discord has sent back. */
  echoedNonce(): string | null;
  /** Shows the model's name as the bot's status. */
  showModel(model: string): void;
}

export interface Env {
  readonly THREAD: Namespace<ThreadApi>;
  readonly HUB: Namespace<HubApi>;
  readonly GATEWAY: Namespace<GatewayApi>;
}

/** An isolate can outlive a change of its bindings, and is then given another `env`. */
const parsedSettings = new WeakMap<Env, EdgeSettings>();

export function settingsOf(env: Env): EdgeSettings {
  const settings = parsedSettings.get(env) ?? parseSettings(edgeSettingsSchema, env);
  parsedSettings.set(env, settings);
  if (!settings.DISCORD_BOT_TOKEN) {
    throw new SetupError(
      "The edge has no bot token: run `tiller deploy`, or `npx wrangler secret put DISCORD_BOT_TOKEN`.",
    );
  }
  return settings;
}

export function callThread<T>(env: Env, id: string, call: (thread: Stub<ThreadApi>) => Promise<T>): Promise<T> {
  return callObject(env.THREAD, id, call);
}

export function callHub<T>(env: Env, call: (hub: Stub<HubApi>) => Promise<T>): Promise<T> {
  return callObject(env.HUB, "hub", call);
}

export function callGateway<T>(env: Env, call: (gateway: Stub<GatewayApi>) => Promise<T>): Promise<T> {
  return callObject(env.GATEWAY, "gateway", call);
}
