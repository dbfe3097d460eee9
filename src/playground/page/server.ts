/** The page's calls to tiller, each with the link's secret. */
import type { Action, ActionResult } from "../view.ts";

export function address(path: string): string {
  return `/api/${path}?secret=${encodeURIComponent(location.hash.slice(1))}`;
}

let last: Promise<unknown> = Promise.resolve();

/** Actions leave one at a time, so that they arrive in the order in which they were made. */
export function send(action: Action | Promise<Action>): Promise<ActionResult> {
  const result = last
    .then(async () => fetch(address("act"), { method: "POST", body: JSON.stringify(await action) }))
    .then((response) => response.json() as Promise<ActionResult>)
    .catch(() => ({ error: "tiller did not answer. Is it still running?" }));
  last = result;
  return result;
}
