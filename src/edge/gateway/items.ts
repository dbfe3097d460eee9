/** What the Gateway stores until a Thread has it. */
import type { DiscordMessage } from "../discord/message.ts";

export type Item = {
  readonly channelId: string;
  /** For a deleted thread, the thread's. */
  readonly messageId: string;
} & (
  { readonly kind: "create" | "edit"; readonly message: DiscordMessage } | { readonly kind: "delete" | "thread-delete" }
);

/** Where an item goes. Null if its channel is not yet one of ours, so that only a mention or a DM counts. */
export type Route = string | null;

export interface Delivered {
  /** The thread or DM that took the message, if any did. */
  readonly conversation: string | null;
}
