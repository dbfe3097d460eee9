/** Watches for the hand-off requests of `tiller open`. While there is none, it keeps no timer. */
import { mkdirSync, watch } from "node:fs";
import { activeHandoffs, grantHandoff } from "../../host/handoff.ts";
import type { Home } from "../../host/home.ts";
import type { Pool } from "./pool.ts";

/** Neither the end of a run nor the release of a lock changes the folder, so both are found by polling. */
const POLL_INTERVAL_MS = 200;

/** Returns a function that stops watching. */
export function watchHandoffs(home: Home, pool: Pool): () => void {
  let timer: NodeJS.Timeout | undefined;
  const poll = (): void => {
    clearTimeout(timer);
    const threadIds = activeHandoffs(home);
    pool.updateHandoffs(threadIds, (threadId) => grantHandoff(home, threadId));
    if (threadIds.length > 0) timer = setTimeout(poll, POLL_INTERVAL_MS);
  };
  mkdirSync(home.handoffs, { recursive: true });
  const watcher = watch(home.handoffs, (_event, name) => name?.endsWith(".out") && poll());
  poll();
  return () => {
    watcher.close();
    clearTimeout(timer);
  };
}
