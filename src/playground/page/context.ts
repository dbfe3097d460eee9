/** What every part of the page can see and do. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Action, ChannelView, View } from "../view.ts";

export interface Page {
  readonly view: View;
  readonly channel: ChannelView;
  readonly open: (channelId: string) => void;
  /** Shows the refusal or the form that comes back. False if it was refused. */
  readonly act: (action: Action | (() => Promise<Action>)) => Promise<boolean>;
}

export const PageContext = createContext<Page | null>(null);

export function usePage(): Page {
  const page = useContext(PageContext);
  if (!page) throw new Error("This part must be inside the App.");
  return page;
}

/** On a touch screen it would raise the keyboard unasked. */
export function focusComposer(): void {
  if (!matchMedia("(pointer: coarse)").matches) document.querySelector<HTMLElement>(".composer textarea")?.focus();
}
