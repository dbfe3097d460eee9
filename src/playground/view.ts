/** The data that the server sends to the page, and the actions that the page sends back. */
import type { TimelineView } from "./timeline/view.ts";

/** How long the "Widen the gap" switch holds each run between pi's session becoming busy and its agent starting. */
export const WIDE_GAP_MS = 8_000;
export const SWITCHES = ["widen", "narrow", "sleep", "wake", "kill", "restart"] as const;
export type Switch = (typeof SWITCHES)[number];

/** The sample's name on the stand-in for GitHub. No account on the real GitHub can have this owner's name. */
export const SAMPLE_REPOSITORY = "tiller_playground/split-the-bill";

export interface Choice {
  readonly name: string;
  readonly value: string;
}

export type ComponentView = { readonly id: string } & (
  | {
      readonly kind: "button";
      readonly label: string;
      readonly style: "primary" | "secondary" | "success" | "danger";
      readonly isDisabled: boolean;
    }
  | { readonly kind: "menu"; readonly placeholder: string; readonly choices: readonly Choice[] }
);

export interface FileView {
  readonly id: string;
  readonly name: string;
  readonly size: number;
}

export interface MessageView {
  readonly id: string;
  readonly at: number;
  readonly isMine: boolean;
  readonly content: string;
  readonly isPrivate: boolean;
  readonly isEdited: boolean;
  readonly pingsMe: boolean;
  /** The name of the slash command that this message responds to. */
  readonly command: string | null;
  readonly replyTo: { readonly isMine: boolean; readonly content: string } | null;
  readonly rows: readonly (readonly ComponentView[])[];
  readonly reactions: readonly { readonly emoji: string; readonly byBot: boolean; readonly byMe: boolean }[];
  readonly files: readonly FileView[];
}

/** A channel, forum, thread or DM. A thread has the same id as the message that it was started from. */
export interface ChannelView {
  readonly id: string;
  readonly name: string;
  readonly kind: "channel" | "forum" | "thread" | "dm";
  readonly parentId: string | null;
  /** For a thread, the id of the browser tab whose action created it. */
  readonly tabId: string | null;
  readonly messages: readonly MessageView[];
}

export interface OptionView {
  readonly name: string;
  readonly description: string;
  readonly kind: "text" | "number" | "boolean" | "file";
  readonly isRequired: boolean;
  readonly hasAutocomplete: boolean;
}

/** A slash command. Each subcommand is listed as a separate command, with a space in its name. */
export interface CommandView {
  readonly name: string;
  readonly description: string;
  readonly options: readonly OptionView[];
}

export interface PlaygroundInfo {
  readonly isScripted: boolean;
  readonly isSample: boolean;
  /** The sample is on the stand-in for GitHub. That needs git. */
  readonly hasRemote: boolean;
  readonly hasHook: boolean;
  readonly projects: readonly string[];
}

export interface View extends PlaygroundInfo {
  /** The bot's status text, or null while the bot is not connected to the Gateway. */
  readonly presence: string | null;
  /** The names of users and channels, by id. */
  readonly names: Readonly<Record<string, string>>;
  readonly channels: readonly ChannelView[];
  readonly commands: readonly CommandView[];
  readonly timeline: TimelineView;
}

export interface FileToSend {
  readonly name: string;
  readonly base64: string;
}

export type Values = Readonly<Record<string, string>>;

export type MessageAction = { readonly channelId: string; readonly messageId: string } & (
  | { readonly kind: "press"; readonly componentId: string; readonly value: string | null }
  | { readonly kind: "edit"; readonly text: string }
  | { readonly kind: "react"; readonly emoji: string }
  | { readonly kind: "delete" | "ask" }
);

export type Action =
  | MessageAction
  | {
      readonly kind: "say";
      readonly channelId: string;
      readonly text: string;
      readonly files: readonly FileToSend[];
      readonly replyTo: string | null;
    }
  | {
      readonly kind: "command";
      readonly channelId: string;
      readonly name: string;
      readonly values: Values;
      readonly file: FileToSend | null;
    }
  | {
      readonly kind: "suggest";
      readonly channelId: string;
      readonly name: string;
      readonly values: Values;
      readonly focused: string;
    }
  | { readonly kind: "submit"; readonly formId: string; readonly values: Readonly<Record<string, string>> }
  | { readonly kind: "deliver" }
  | { readonly kind: "switch"; readonly which: Switch };

export interface FormView {
  readonly id: string;
  readonly title: string;
  readonly fields: readonly FieldView[];
}

export interface FieldView {
  readonly name: string;
  readonly label: string;
  readonly description: string;
  /** It is empty for a field of text. */
  readonly choices: readonly { readonly label: string; readonly value: string }[];
  readonly value: string;
  readonly placeholder: string;
  readonly isLong: boolean;
  readonly isRequired: boolean;
  readonly limit: number;
}

export interface ActionResult {
  readonly error?: string;
  readonly form?: FormView;
  readonly choices?: readonly Choice[];
}
