/** One of the bot's messages, and the one place where it is turned into Discord's JSON. */
import type { APIButtonComponentWithCustomId, APIInteractionResponseCallbackData } from "discord-api-types/v10";
import * as v from "valibot";
import { clip } from "../../../protocol/text.ts";

export const CONTENT_LIMIT = 2_000;

const BUTTONS_PER_ROW = 5;

const STYLE = { primary: 1, secondary: 2, success: 3, danger: 4 } as const;

/** The label and style of each button. A key is part of the `custom_id` of posted buttons, so it can never change. */
const BUTTONS = {
  stop: ["Stop", "danger"],
  interrupt: ["Interrupt and send", "secondary"],
  run: ["Run", "primary"],
  edit: ["Edit", "secondary"],
  discard: ["Discard", "secondary"],
  commit: ["Commit", "primary"],
  push: ["Push", "secondary"],
  merge: ["Merge", "success"],
  "abort-merge": ["Abort merge", "danger"],
  "go-on": ["Continue", "primary"],
  drop: ["Go on without it", "secondary"],
  "run-all": ["Run all", "primary"],
  "discard-all": ["Discard all", "secondary"],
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
  answer: ["Use as the answer", "primary"],
  invoke: ["Run as a command", "primary"],
  "stop-process": ["Stop", "danger"],
  "list-processes": ["Refresh", "secondary"],
  install: ["Install", "success"],
  never: ["Never", "secondary"],
  retry: ["Retry", "primary"],
  skip: ["Go on anyway", "secondary"],
  unsandboxed: ["Run without the sandbox", "danger"],
  "bring-changes": ["Bring my changes", "primary"],
  "copy-env": ["Copy them", "primary"],
  "skip-env": ["Don't copy", "secondary"],
  "pass-credential": ["Pass in the credential", "danger"],
  "discard-work": ["Remove anyway", "danger"],
  "stop-task": ["Stop", "danger"],
  undo: ["Undo", "secondary"],
  redo: ["Redo", "secondary"],
  diff: ["All changes", "secondary"],
  review: ["Review", "primary"],
  "review-back": ["Back", "secondary"],
  "review-next": ["Next", "primary"],
  comment: ["Comment", "secondary"],
  revert: ["Revert file", "danger"],
  "open-pr": ["Open PR", "success"],
  fix: ["Fix it", "primary"],
  "merge-pr": ["Merge PR", "success"],
  threads: ["Refresh", "secondary"],
  "clean-up": ["Clean up", "primary"],
  transcript: ["Edit", "secondary"],
  "trigger-confirm": ["Confirm", "success"],
  "trigger-resume": ["Resume", "primary"],
  "trigger-remove": ["Cancel", "secondary"],
  triggers: ["Refresh", "secondary"],
  "operation-write": ["Answer", "primary"],
  "operation-cancel": ["Cancel", "secondary"],
  "live-check": ["Press me", "primary"],
} as const;

export type ButtonAction = keyof typeof BUTTONS;

export function buttonLabel(action: ButtonAction): string {
  return BUTTONS[action][0];
}

/** `target` is the id of the run, message or dialog that the component acts on. */
const buttonSchema = v.object({
  action: v.picklist(Object.keys(BUTTONS) as ButtonAction[]),
  target: v.string(),
  /** Replaces the action's usual label. */
  label: v.optional(v.string()),
  isDisabled: v.optional(v.boolean()),
});
export type Button = v.InferOutput<typeof buttonSchema>;

const menuSchema = v.object({
  /** The handler of a pick. By default it is that of a dialog. */
  action: v.optional(v.string()),
  target: v.string(),
  placeholder: v.string(),
  options: v.array(v.object({ label: v.string(), value: v.string() })),
});
export type Menu = v.InferOutput<typeof menuSchema>;

export const bodySchema = v.object({
  content: v.string(),
  buttons: v.optional(v.array(buttonSchema)),
  menu: v.optional(menuSchema),
  /**
   * The buttons that turn the message's pages. They have the last row to themselves, with the menu between them and the
   * other buttons, so that a second tap on the same spot can only turn another page.
   */
  pageButtons: v.optional(v.array(buttonSchema)),
  /** A quiet message sends no push notification. A private one is seen only by the person who used the command. */
  tone: v.picklist(["normal", "quiet", "private"]),
  /** The one person whom a mention in the content may notify. */
  ping: v.optional(v.string()),
  /** The id of the message, in the same channel, that this one replies to. */
  replyTo: v.optional(v.string()),
});
export type MessageBody = v.InferOutput<typeof bodySchema>;

/** Turns link previews off, so that a link that a model wrote cannot make Discord fetch anything. */
const SUPPRESS_EMBEDS = 1 << 2;
export const TONE_FLAG = { normal: 0, private: 1 << 6, quiet: 1 << 12 } as const;

export function toMessageJson({
  content,
  buttons = [],
  menu,
  pageButtons = [],
  tone,
  ping,
}: MessageBody): APIInteractionResponseCallbackData {
  const toJson = ({ action, target, label, isDisabled }: Button): APIButtonComponentWithCustomId => ({
    type: 2 as const,
    custom_id: `${action}:${target}`,
    label: label ?? buttonLabel(action),
    style: STYLE[BUTTONS[action][1]],
    ...(isDisabled && { disabled: true }),
  });
  const all = buttons.map(toJson);
  const rows = Array.from({ length: Math.ceil(all.length / BUTTONS_PER_ROW) }, (_, row) =>
    all.slice(row * BUTTONS_PER_ROW, (row + 1) * BUTTONS_PER_ROW),
  );
  const select = menu
    ? [
        {
          type: 3 as const,
          custom_id: `${menu.action ?? "pick"}:${menu.target}`,
          placeholder: menu.placeholder,
          options: menu.options,
        },
      ]
    : [];
  const layout = pageButtons.length > 0 ? [...rows, select, pageButtons.map(toJson)] : [select, ...rows];
  return {
    content,
    components: layout.filter(({ length }) => length > 0).map((components) => ({ type: 1, components })),
    allowed_mentions: ping === undefined ? { parse: [] } : { parse: [], users: [ping] },
    flags: SUPPRESS_EMBEDS | TONE_FLAG[tone],
  };
}

export function isSameBody(a: MessageBody, b: MessageBody): boolean {
  const actions = (body: MessageBody): string =>
    [...(body.buttons ?? []), ...(body.pageButtons ?? [])].map(({ action, target }) => action + target).join();
  return a.content === b.content && actions(a) === actions(b) && a.menu?.placeholder === b.menu?.placeholder;
}

export function normalMessage(content: string): MessageBody {
  return { content, tone: "normal" };
}

export function quietMessage(content: string): MessageBody {
  return { content, tone: "quiet" };
}

export function privateMessage(content: string): MessageBody {
  return { content, tone: "private" };
}

export function withMention(userId: string, body: MessageBody): MessageBody {
  return { ...body, content: `<@${userId}> ${body.content}`, tone: "normal", ping: userId };
}

export function withWarning(body: MessageBody, warning: string | null): MessageBody {
  return warning === null ? body : { ...body, content: clip(`${body.content}\n⚠ ${warning}`, CONTENT_LIMIT) };
}
