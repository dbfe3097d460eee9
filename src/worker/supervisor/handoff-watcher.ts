/** Watches for `tiller open`. While no session is borrowed, it keeps no timer. */
import { mkdirSync, watch } from "node:fs";
import type { Home } from "../../host/home.ts";
import { activeHandoffs, grantHandoff } from "../../host/handoff.ts";
import type { Pool } from "./pool.ts";

/** Neither the end of a run nor the freeing of a lock shows in the folder. */
const LOOK_EVERY_MS = 200;

/** Gives the function that stops it. */
export function lendOnRequest(home: Home, pool: Pool): () => void {
  let timer: NodeJS.Timeout | undefined;
  const look = (): void => {
    clearTimeout(timer);
    const threadIds = activeHandoffs(home);
    pool.lend(threadIds, (threadId) => grantHandoff(home, threadId));
    if (threadIds.length > 0) timer = setTimeout(look, LOOK_EVERY_MS);
  };
  mkdirSync(home.handoffs, { recursive: true });
  const watcher = watch(home.handoffs, (_event, name) => name?.endsWith(".out") && look());
  look();
  return () => {
    watcher.close();
    clearTimeout(timer);
  };
}
