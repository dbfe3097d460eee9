/** The state and callbacks that every component of the page shares. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Action, ChannelView, View } from "../view.ts";

export interface Page {
  readonly view: View;
  readonly channel: ChannelView;
  readonly open: (channelId: string) => void;
  /** Sends an action, and shows the error or the modal that comes back. Resolves to false after an error. */
  readonly dispatch: (action: Action | (() => Promise<Action>)) => Promise<boolean>;
}

export const PageContext = createContext<Page | null>(null);

export function usePage(): Page {
  const page = useContext(PageContext);
  if (!page) throw new Error("usePage must be called inside App.");
  return page;
}

/** Does nothing on a touch screen, where moving the focus would open the keyboard unexpectedly. */
export function focusComposer(): void {
  if (!matchMedia("(pointer: coarse)").matches) document.querySelector<HTMLElement>(".composer textarea")?.focus();
}
