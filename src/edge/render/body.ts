/** A message of ours, and the one place where it becomes Discord's JSON. */
import type { APIInteractionResponseCallbackData } from "discord-api-types/v10";

export const CONTENT_LIMIT = 2_000;

export type ButtonAction = "stop" | "interrupt" | "run" | "edit" | "discard";

export interface Button {
  readonly action: ButtonAction;
  /** The run or the message that the button is about. */
  readonly target: string;
}

export interface Body {
  readonly content: string;
  readonly buttons?: readonly Button[];
  /** A quiet message sends no push notification; a private one is seen by the caller alone. */
  readonly tone: "normal" | "quiet" | "private";
  /** The one person whom a mention in the content may notify. */
  readonly ping?: string | undefined;
  /** The message in the same channel that this one answers. */
  readonly replyTo?: string | undefined;
}

const STYLE = { primary: 1, secondary: 2, danger: 4 } as const;

const LOOK = {
  stop: { label: "Stop", style: STYLE.danger },
  interrupt: { label: "Interrupt and send", style: STYLE.secondary },
  run: { label: "Run", style: STYLE.primary },
  edit: { label: "Edit", style: STYLE.secondary },
  discard: { label: "Discard", style: STYLE.secondary },
} as const;

/** With previews off, a link that a model wrote makes Discord fetch nothing. */
const SUPPRESS_EMBEDS = 1 << 2;
export const TONE_FLAG = { normal: 0, private: 1 << 6, quiet: 1 << 12 } as const;

export function messageData({ content, buttons = [], tone, ping }: Body): APIInteractionResponseCallbackData {
  const row = buttons.map(({ action, target }) => ({
    type: 2 as const,
    custom_id: `${action}:${target}`,
    ...LOOK[action],
  }));
  return {
    content,
    components: row.length > 0 ? [{ type: 1, components: row }] : [],
    allowed_mentions: ping === undefined ? { parse: [] } : { parse: [], users: [ping] },
    flags: SUPPRESS_EMBEDS | TONE_FLAG[tone],
  };
}

export function isSameBody(a: Body, b: Body): boolean {
  const actions = (body: Body): string => body.buttons?.map(({ action, target }) => action + target).join() ?? "";
  return a.content === b.content && actions(a) === actions(b);
}

export function privately(content: string): Body {
  return { content, tone: "private" };
}
