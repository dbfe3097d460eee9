/** A message of ours, and the one place where it becomes Discord's JSON. */
import type { APIInteractionResponseCallbackData } from "discord-api-types/v10";

export const CONTENT_LIMIT = 2_000;

const STYLE = { primary: 1, secondary: 2, success: 3, danger: 4 } as const;

const LOOK = {
  stop: ["Stop", "danger"],
  interrupt: ["Interrupt and send", "secondary"],
  run: ["Run", "primary"],
  edit: ["Edit", "secondary"],
  discard: ["Discard", "secondary"],
  commit: ["Commit", "primary"],
  push: ["Push", "secondary"],
  merge: ["Merge", "success"],
  yes: ["Yes", "success"],
  no: ["No", "secondary"],
  write: ["Answer", "primary"],
  cancel: ["Cancel", "secondary"],
  previous: ["Previous", "secondary"],
  next: ["Next", "secondary"],
  once: ["Allow once", "success"],
  always: ["Allow for this thread", "secondary"],
  deny: ["Deny", "danger"],
  more: ["Go on", "primary"],
  halt: ["Stop here", "secondary"],
  trust: ["Trust", "danger"],
  distrust: ["Never", "secondary"],
  later: ["Not now", "secondary"],
} as const;

export type ButtonAction = keyof typeof LOOK;

export function labelOf(action: ButtonAction): string {
  return LOOK[action][0];
}

export interface Button {
  readonly action: ButtonAction;
  /** The run, message or dialog that the button is about. */
  readonly target: string;
}

export interface Menu {
  readonly target: string;
  readonly placeholder: string;
  readonly options: { readonly label: string; readonly value: string }[];
}

export interface Body {
  readonly content: string;
  readonly buttons?: readonly Button[];
  readonly menu?: Menu | undefined;
  /** A quiet message sends no push notification; a private one is seen by the caller alone. */
  readonly tone: "normal" | "quiet" | "private";
  /** The one person whom a mention in the content may notify. */
  readonly ping?: string | undefined;
  /** The message in the same channel that this one answers. */
  readonly replyTo?: string | undefined;
}

/** With previews off, a link that a model wrote makes Discord fetch nothing. */
const SUPPRESS_EMBEDS = 1 << 2;
export const TONE_FLAG = { normal: 0, private: 1 << 6, quiet: 1 << 12 } as const;

export function messageData({ content, buttons = [], menu, tone, ping }: Body): APIInteractionResponseCallbackData {
  const row = buttons.map(({ action, target }) => ({
    type: 2 as const,
    custom_id: `${action}:${target}`,
    label: labelOf(action),
    style: STYLE[LOOK[action][1]],
  }));
  const select = menu
    ? [{ type: 3 as const, custom_id: `pick:${menu.target}`, placeholder: menu.placeholder, options: menu.options }]
    : [];
  return {
    content,
    components: [select, row].filter(({ length }) => length > 0).map((components) => ({ type: 1, components })),
    allowed_mentions: ping === undefined ? { parse: [] } : { parse: [], users: [ping] },
    flags: SUPPRESS_EMBEDS | TONE_FLAG[tone],
  };
}

export function isSameBody(a: Body, b: Body): boolean {
  const actions = (body: Body): string => body.buttons?.map(({ action, target }) => action + target).join() ?? "";
  return a.content === b.content && actions(a) === actions(b) && a.menu?.placeholder === b.menu?.placeholder;
}

export function privately(content: string): Body {
  return { content, tone: "private" };
}
