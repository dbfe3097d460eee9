/** The page's client for tiller's API. Each request carries the secret from the page's link. */
import { useEffect, useState } from "preact/hooks";
import { withState } from "../timeline/analysis.ts";
import type { Action, ActionResult, FileToSend, View } from "../view.ts";

export const TAB_ID = crypto.randomUUID();

export function apiUrl(path: string): string {
  return `/api/${path}?secret=${encodeURIComponent(location.hash.slice(1))}`;
}

export async function sendImmediately(action: Action): Promise<ActionResult> {
  try {
    const response = await fetch(`${apiUrl("act")}&tab=${TAB_ID}`, { method: "POST", body: JSON.stringify(action) });
    return (await response.json()) as ActionResult;
  } catch {
    return { error: "tiller did not answer. Is it still running?" };
  }
}

let last: Promise<unknown> = Promise.resolve();

/** Sends actions one at a time, so that they arrive in the order in which the user made them. */
export function send(action: Action | (() => Promise<Action>)): Promise<ActionResult> {
  const result = last
    .then(async () => sendImmediately(typeof action === "function" ? await action() : action))
    .catch(() => ({ error: "A file could not be read: attach it again." }));
  last = result;
  return result;
}

export function encodeFile(file: File): Promise<FileToSend> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () =>
      resolve({ name: file.name, base64: (reader.result as string).split(",").at(-1) ?? "" }),
    );
    reader.addEventListener("error", reject);
    reader.readAsDataURL(file);
  });
}

export function useView(): { view: View | null; isDisconnected: boolean } {
  const [state, setState] = useState({ view: null as View | null, isDisconnected: false });
  useEffect(() => {
    const events = new EventSource(apiUrl("view"));
    events.addEventListener("message", ({ data }: MessageEvent<string>) =>
      setState({ view: JSON.parse(data) as View, isDisconnected: false }),
    );
    events.addEventListener("error", () =>
      setState(({ view }) => ({ view: view && asOffline(view, Date.now()), isDisconnected: true })),
    );
    return () => events.close();
  }, []);
  return state;
}

/** The last view that arrived, without its claims that pi is online or at work. */
function asOffline(view: View, at: number): View {
  const flags = Object.entries(view.timeline.flags).map(
    ([threadId, { session, agent }]) =>
      [threadId, { session: withState(session, false, at), agent: withState(agent, false, at) }] as const,
  );
  return { ...view, presence: null, timeline: { ...view.timeline, flags: Object.fromEntries(flags) } };
}
