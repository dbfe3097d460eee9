/** What the page is shown, and what it can ask for. */

export interface MessageView {
  readonly id: string;
  readonly author: string;
  readonly isMine: boolean;
  readonly content: string;
  readonly isPrivate: boolean;
  readonly isEdited: boolean;
  readonly pingsMe: boolean;
  /** The start of the message that it replies to. */
  readonly replyTo: string | null;
  readonly buttons: readonly string[];
  readonly reactions: readonly string[];
  readonly files: readonly { readonly id: string; readonly name: string }[];
}

export interface ChannelView {
  readonly id: string;
  readonly name: string;
  readonly kind: "channel" | "forum" | "thread" | "dm";
  readonly messages: readonly MessageView[];
}

export interface View {
  readonly note: string;
  /** What the bot's presence shows. */
  readonly presence: string;
  /** Users and channels, by id. */
  readonly names: Readonly<Record<string, string>>;
  readonly channels: readonly ChannelView[];
}

export interface FileToSend {
  readonly name: string;
  readonly base64: string;
}

export type Action = { readonly channelId: string } & (
  | {
      readonly kind: "say";
      readonly text: string;
      readonly files: readonly FileToSend[];
      readonly replyTo: string | null;
    }
  | { readonly kind: "press"; readonly messageId: string; readonly label: string }
  | { readonly kind: "edit"; readonly messageId: string; readonly text: string }
  | { readonly kind: "delete" | "ask"; readonly messageId: string }
  | { readonly kind: "submit"; readonly text: string }
);

export interface ActionResult {
  readonly error?: string;
  readonly form?: { readonly title: string; readonly value: string };
}
