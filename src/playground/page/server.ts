/** The page's calls to tiller, each with the link's secret. */
import { useEffect, useState } from "preact/hooks";
import type { Action, ActionResult, FileToSend, View } from "../view.ts";

export function address(path: string): string {
  return `/api/${path}?secret=${encodeURIComponent(location.hash.slice(1))}`;
}

export async function sendAtOnce(action: Action): Promise<ActionResult> {
  try {
    const response = await fetch(address("act"), { method: "POST", body: JSON.stringify(action) });
    return (await response.json()) as ActionResult;
  } catch {
    return { error: "tiller did not answer. Is it still running?" };
  }
}

let last: Promise<unknown> = Promise.resolve();

/** Actions leave one at a time, so that they arrive in the order in which they were made. */
export function send(action: Action | (() => Promise<Action>)): Promise<ActionResult> {
  const result = last
    .then(async () => sendAtOnce(typeof action === "function" ? await action() : action))
    .catch(() => ({ error: "A file could not be read: attach it again." }));
  last = result;
  return result;
}

export function encode(file: File): Promise<FileToSend> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () =>
      resolve({ name: file.name, base64: (reader.result as string).split(",").at(-1) ?? "" }),
    );
    reader.addEventListener("error", reject);
    reader.readAsDataURL(file);
  });
}

export function useView(): { view: View | null; isCutOff: boolean } {
  const [state, setState] = useState({ view: null as View | null, isCutOff: false });
  useEffect(() => {
    const events = new EventSource(address("view"));
    events.addEventListener("message", ({ data }: MessageEvent<string>) =>
      setState({ view: JSON.parse(data) as View, isCutOff: false }),
    );
    events.addEventListener("error", () => setState(({ view }) => ({ view, isCutOff: true })));
    return () => events.close();
  }, []);
  return state;
}
