/** The state and callbacks that every component of the page shares. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Action, ChannelView, MessageView, View } from "../view.ts";

export interface Page {
  readonly view: View;
  /** The page has lost its connection to tiller, so `view` is the last one that arrived. */
  readonly isDisconnected: boolean;
  readonly channel: ChannelView;
  /** The channel's messages. In a thread they begin with the message that it was started from. */
  readonly messages: readonly MessageView[];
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
