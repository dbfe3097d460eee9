/** The Worker's environment: its settings, and the methods that each Durable Object offers to the rest of the edge. */
import type { Application } from "../../protocol/application.ts";
import { type EdgeSettings, edgeSettingsSchema, parseSettings, SetupError } from "../../protocol/settings.ts";
import type { Caller } from "../conversation/actions.ts";
import { ThreadCore } from "../conversation/core.ts";
import { HubPart, type HubPartClass, type HubStub, hubStub } from "../hub/part.ts";
import { callObject, type Namespace, type Stub } from "../runtime/calls.ts";
import type { BotIdentity } from "./api/plain-message.ts";
import type { Interaction } from "./interactions/interaction.ts";
import type { InteractionResponse } from "./render/body.ts";

export type ThreadApi = Pick<
  ThreadCore<InteractionResponse>,
  | "receiveMessage"
  | "receiveTracked"
  | "receiveEvent"
  | "performAction"
  | "messageChanged"
  | "changesMissed"
  | "callbackEnded"
  | "refreshIndex"
  | "threadDeleted"
  | "machineRevoked"
  | "machineChanged"
> & { runHandler(caller: Caller, interaction: Interaction): InteractionResponse };

/** The Hub's methods are those of its parts, which `callHub` reaches through this one. */
export interface HubApi {
  call(partId: string, method: string, args: readonly unknown[]): unknown;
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

export function callGateway<T>(env: Env, call: (gateway: Stub<GatewayApi>) => Promise<T>): Promise<T> {
  return callObject(env.GATEWAY, "gateway", call);
}

/** Returns the methods of one part of the Hub, as in `await callHub(env, Machines).list()`. Each call is one step. */
export function callHub<Part extends HubPart>(
  env: Env,
  part: Pick<HubPartClass<Part>, "id" | "prototype">,
): HubStub<Part> {
  return hubStub((method, args) => callObject(env.HUB, HUB_NAME, (hub) => hub.call(part.id, method, args)));
}

export const HUB_NAME = "hub";

/** The type of a route's context. `machineId` is set by the `authenticate` middleware, on the routes that use it. */
export interface MachineEnv {
  Bindings: Env;
  Variables: { machineId: string };
}
