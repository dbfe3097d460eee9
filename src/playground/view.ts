/** What the page is shown, and what it can ask for. */

export interface MessageView {
  readonly id: string;
  readonly content: string;
  readonly isPrivate: boolean;
  readonly buttons: readonly string[];
  readonly files: readonly string[];
}

export interface ChannelView {
  readonly id: string;
  readonly name: string;
  readonly isThread: boolean;
  readonly messages: readonly MessageView[];
}

export interface View {
  readonly note: string;
  readonly channels: readonly ChannelView[];
}

export type Action =
  | { readonly kind: "say"; readonly channelId: string; readonly text: string }
  | { readonly kind: "press"; readonly channelId: string; readonly messageId: string; readonly label: string }
  | { readonly kind: "submit"; readonly channelId: string; readonly text: string };

export interface ActionResult {
  readonly error?: string;
  readonly form?: { readonly title: string; readonly value: string };
}
