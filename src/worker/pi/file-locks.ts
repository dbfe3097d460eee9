/** pi guards its settings, trust decisions and logins with lock files, which all of its processes share. */
import { rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelRuntime } from "@earendil-works/pi-coding-agent";
import { refreshMarker } from "../../host/process-family.ts";

/** pi takes the lock of a process that has died after 10 s, and a login's lock after 30 s. */
const [STALE_MS, LOGIN_STALE_MS] = [10_000, 30_000];
const POLL_INTERVAL_MS = 50;

export function isLockError(error: unknown): boolean {
  return error instanceof Error && "code" in error && error.code === "ELOCKED";
}

/** pi tries a lock for only 200 ms, which a process on a busy machine can hold it for. */
export async function retryWhileLocked<T>(attempt: () => T): Promise<T> {
  for (const until = Date.now() + 2 * STALE_MS; ; await sleep(POLL_INTERVAL_MS * (1 + Math.random()))) {
    try {
      return attempt();
    } catch (error) {
      if (!isLockError(error) || Date.now() > until) throw error;
    }
  }
}

/**
 * When pi starts, it breaks a login's lock that is 10 s old, although a refresh may hold it for longer. It would then
 * repeat the refresh with a token that is already used.
 */
export async function waitForLoginLock(agentDir: string): Promise<void> {
  const lockedAt = (): number => statSync(join(agentDir, "auth.json.lock"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  for (const until = Date.now() + LOGIN_STALE_MS; Date.now() < Math.min(until, lockedAt() + LOGIN_STALE_MS);)
    await sleep(POLL_INTERVAL_MS);
}

interface CredentialStore {
  modify(provider: string, change: (current: unknown) => Promise<unknown>, options?: unknown): Promise<unknown>;
}

/** Keeps the supervisor from killing this process between the start of a login's refresh and the saving of its result. */
export function markLoginRefreshes(runtime: ModelRuntime, familyFolder: string): void {
  const store = Reflect.get(runtime, "credentials") as CredentialStore;
  const modify = store.modify.bind(store);
  const marker = refreshMarker(familyFolder);
  let active = 0;
  store.modify = (provider, change, options) => {
    let hasBegun = false;
    const marked = (current: unknown): Promise<unknown> => {
      hasBegun = true;
      active++;
      writeFileSync(marker, String(process.pid));
      return change(current);
    };
    return modify(provider, marked, options).finally(() => {
      if (hasBegun && --active === 0) rmSync(marker, { force: true });
    });
  };
}
