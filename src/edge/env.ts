import { type EdgeSettings, edgeSettingsSchema, parseSettings, SetupError } from "../protocol/settings.ts";
import type { Gateway } from "./gateway/object.ts";
import type { Hub } from "./hub/object.ts";
import type { Thread } from "./thread/object.ts";

export interface Env {
  readonly THREAD: DurableObjectNamespace<Thread>;
  readonly GATEWAY: DurableObjectNamespace<Gateway>;
  readonly HUB: DurableObjectNamespace<Hub>;
}

let settings: EdgeSettings | undefined;

/** Bindings do not change within an isolate's life. */
export function settingsOf(env: Env): EdgeSettings {
  settings ??= parseSettings(edgeSettingsSchema, env);
  if (!settings.DISCORD_BOT_TOKEN) {
    throw new SetupError(
      "The edge has no bot token: run `tiller deploy`, or `npx wrangler secret put DISCORD_BOT_TOKEN`.",
    );
  }
  return settings;
}

const TRIES = 3;

/** Every call into an object can be repeated safely. A stub that threw is broken, so each try makes its own. */
async function retrying<T>(call: () => Promise<T>): Promise<T> {
  for (let tried = 1; ; tried++) {
    try {
      return await call();
    } catch (error) {
      const { retryable, overloaded } = error as { retryable?: boolean; overloaded?: boolean };
      if (!retryable || overloaded || tried === TRIES) throw error;
      await scheduler.wait(50 * tried);
    }
  }
}

export function callHub<T>(env: Env, call: (hub: DurableObjectStub<Hub>) => Promise<T>): Promise<T> {
  return retrying(() => call(env.HUB.getByName("hub")));
}

export function callGateway<T>(env: Env, call: (gateway: DurableObjectStub<Gateway>) => Promise<T>): Promise<T> {
  return retrying(() => call(env.GATEWAY.getByName("gateway")));
}

export function callThread<T>(
  env: Env,
  id: string,
  call: (thread: DurableObjectStub<Thread>) => Promise<T>,
): Promise<T> {
  return retrying(() => call(env.THREAD.getByName(id)));
}
