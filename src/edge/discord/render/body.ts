/** One of the bot's messages, and the one place where it is turned into Discord's JSON. */
import {
  type APIButtonComponentWithCustomId,
  type APIInteractionResponseCallbackData,
  ButtonStyle,
  ComponentType,
  MessageFlags,
} from "discord-api-types/v10";
import * as v from "valibot";
import { clip } from "../../../protocol/text.ts";

export const CONTENT_LIMIT = 2_000;

const BUTTONS_PER_ROW = 5;

/** The label and style of each button. A key is part of the `custom_id` of posted buttons, so it can never change. */
const BUTTONS = {
  stop: ["Stop", ButtonStyle.Danger],
  interrupt: ["Interrupt and send", ButtonStyle.Secondary],
  run: ["Run", ButtonStyle.Primary],
  edit: ["Edit", ButtonStyle.Secondary],
  discard: ["Discard", ButtonStyle.Secondary],
  commit: ["Commit", ButtonStyle.Primary],
  push: ["Push", ButtonStyle.Secondary],
  merge: ["Merge", ButtonStyle.Success],
  "abort-merge": ["Abort merge", ButtonStyle.Danger],
  "go-on": ["Continue", ButtonStyle.Primary],
  drop: ["Go on without it", ButtonStyle.Secondary],
  "run-all": ["Run all", ButtonStyle.Primary],
  "discard-all": ["Discard all", ButtonStyle.Secondary],
  yes: ["Yes", ButtonStyle.Success],
  no: ["No", ButtonStyle.Secondary],
  write: ["Answer", ButtonStyle.Primary],
  cancel: ["Cancel", ButtonStyle.Secondary],
  previous: ["Previous", ButtonStyle.Secondary],
  next: ["Next", ButtonStyle.Secondary],
  once: ["Allow once", ButtonStyle.Success],
  always: ["Allow for this thread", ButtonStyle.Secondary],
  deny: ["Deny", ButtonStyle.Danger],
  more: ["Go on", ButtonStyle.Primary],
  halt: ["Stop here", ButtonStyle.Secondary],
  trust: ["Trust", ButtonStyle.Danger],
  distrust: ["Never", ButtonStyle.Secondary],
  later: ["Not now", ButtonStyle.Secondary],
  answer: ["Use as the answer", ButtonStyle.Primary],
  invoke: ["Run as a command", ButtonStyle.Primary],
  "stop-process": ["Stop", ButtonStyle.Danger],
  "list-processes": ["Refresh", ButtonStyle.Secondary],
  install: ["Install", ButtonStyle.Success],
  never: ["Never", ButtonStyle.Secondary],
  retry: ["Retry", ButtonStyle.Primary],
  skip: ["Go on anyway", ButtonStyle.Secondary],
  unsandboxed: ["Run without the sandbox", ButtonStyle.Danger],
  "bring-changes": ["Bring my changes", ButtonStyle.Primary],
  "copy-env": ["Copy them", ButtonStyle.Primary],
  "skip-env": ["Don't copy", ButtonStyle.Secondary],
  "pass-credential": ["Pass in the credential", ButtonStyle.Danger],
  "discard-work": ["Remove anyway", ButtonStyle.Danger],
  "stop-task": ["Stop", ButtonStyle.Danger],
  undo: ["Undo", ButtonStyle.Secondary],
  redo: ["Redo", ButtonStyle.Secondary],
  diff: ["All changes", ButtonStyle.Secondary],
  review: ["Review", ButtonStyle.Primary],
  "review-back": ["Back", ButtonStyle.Secondary],
  "review-next": ["Next", ButtonStyle.Primary],
  comment: ["Comment", ButtonStyle.Secondary],
  revert: ["Revert file", ButtonStyle.Danger],
  "open-pr": ["Open PR", ButtonStyle.Success],
  fix: ["Fix it", ButtonStyle.Primary],
  "merge-pr": ["Merge PR", ButtonStyle.Success],
  threads: ["Refresh", ButtonStyle.Secondary],
  "clean-up": ["Clean up", ButtonStyle.Primary],
  transcript: ["Edit", ButtonStyle.Secondary],
  "trigger-confirm": ["Confirm", ButtonStyle.Success],
  "trigger-resume": ["Resume", ButtonStyle.Primary],
  "trigger-remove": ["Cancel", ButtonStyle.Secondary],
  triggers: ["Refresh", ButtonStyle.Secondary],
  "operation-write": ["Answer", ButtonStyle.Primary],
  "operation-cancel": ["Cancel", ButtonStyle.Secondary],
  "live-check": ["Press me", ButtonStyle.Primary],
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

const TONE_FLAG = { normal: 0, private: MessageFlags.Ephemeral, quiet: MessageFlags.SuppressNotifications } as const;

export function toMessageJson({
  content,
  buttons = [],
  menu,
  pageButtons = [],
  tone,
  ping,
}: MessageBody): APIInteractionResponseCallbackData {
  const toJson = ({ action, target, label, isDisabled }: Button): APIButtonComponentWithCustomId => ({
    type: ComponentType.Button,
    custom_id: `${action}:${target}`,
    label: label ?? buttonLabel(action),
    style: BUTTONS[action][1],
    ...(isDisabled && { disabled: true }),
  });
  const all = buttons.map(toJson);
  const rows = Array.from({ length: Math.ceil(all.length / BUTTONS_PER_ROW) }, (_, row) =>
    all.slice(row * BUTTONS_PER_ROW, (row + 1) * BUTTONS_PER_ROW),
  );
  const select = menu
    ? [
        {
          type: ComponentType.StringSelect as const,
          custom_id: `${menu.action ?? "pick"}:${menu.target}`,
          placeholder: menu.placeholder,
          options: menu.options,
        },
      ]
    : [];
  const layout = pageButtons.length > 0 ? [...rows, select, pageButtons.map(toJson)] : [select, ...rows];
  return {
    content,
    components: layout
      .filter(({ length }) => length > 0)
      .map((components) => ({ type: ComponentType.ActionRow, components })),
    allowed_mentions: ping === undefined ? { parse: [] } : { parse: [], users: [ping] },
    // Link previews are off, so that a link that a model wrote cannot make Discord fetch anything.
    flags: MessageFlags.SuppressEmbeds | TONE_FLAG[tone],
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
