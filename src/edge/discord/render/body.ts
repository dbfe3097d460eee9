/**
 * One of the bot's messages, the one place where it is turned into Discord's JSON, and the responses to an interaction.
 */
import {
  type APIButtonComponentWithCustomId,
  type APIInteractionResponseCallbackData,
  type APIModalInteractionResponseCallbackData,
  ButtonStyle,
  ComponentType,
  MessageFlags,
} from "discord-api-types/v10";
import * as v from "valibot";
import { choicesSchema } from "../../../protocol/choices.ts";
import { clip } from "../../../protocol/text.ts";

export const CONTENT_LIMIT = 2_000;

const BUTTONS_PER_ROW = 5;

/** `target` is the id of the run, message or dialog that the component acts on. */
export const buttonSchema = v.object({
  action: v.string(),
  target: v.string(),
  label: v.string(),
  style: v.picklist([ButtonStyle.Primary, ButtonStyle.Secondary, ButtonStyle.Success, ButtonStyle.Danger]),
  isDisabled: v.optional(v.boolean()),
});
export type Button = v.InferOutput<typeof buttonSchema>;

export type ButtonFactory = (
  target: string,
  overrides?: { readonly label?: string | undefined; readonly isDisabled?: boolean },
) => Button;

/**
 * Declares buttons by their usual label and their style. A key is part of the `custom_id` of posted buttons, so it can
 * never change.
 */
export function defineButtons<Action extends string>(
  table: Readonly<Record<Action, readonly [label: string, style: Button["style"]]>>,
): Readonly<Record<Action, ButtonFactory>> {
  const factoryOf = (action: Action): ButtonFactory => {
    const [usual, style] = table[action];
    return (target, { label = usual, isDisabled } = {}) => ({
      action,
      target,
      label,
      style,
      ...(isDisabled && { isDisabled }),
    });
  };
  const actions = Object.keys(table) as Action[];
  return Object.fromEntries(actions.map((action) => [action, factoryOf(action)])) as Record<Action, ButtonFactory>;
}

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
  /** What has been edited into an answer. If that can no longer be edited, only this is posted anew. */
  addition: v.optional(v.string()),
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
  const toJson = ({ action, target, label, style, isDisabled }: Button): APIButtonComponentWithCustomId => ({
    type: ComponentType.Button,
    custom_id: `${action}:${target}`,
    label,
    style,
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

export const responseSchema = v.variant("kind", [
  v.object({ kind: v.literal("message"), body: bodySchema }),
  // A message that the outbox goes on to edit. If the interaction was deferred, only the outbox writes it.
  v.object({ kind: v.literal("receipt"), body: bodySchema }),
  // Replaces the message whose button was pressed.
  v.object({ kind: v.literal("update"), body: bodySchema }),
  v.object({
    kind: v.literal("modal"),
    modal: v.custom<APIModalInteractionResponseCallbackData>((modal) => typeof modal === "object"),
  }),
  v.object({ kind: v.literal("choices"), choices: choicesSchema }),
  // Discord never gets this one: see conversation/retries.ts.
  v.object({ kind: v.literal("possible-retry"), id: v.string(), token: v.string() }),
  // For a button whose effect shows in the message that it is on.
  v.object({ kind: v.literal("nothing") }),
]);

/** What an interaction is answered with. */
export type InteractionResponse = v.InferOutput<typeof responseSchema>;

export function messageResponse(body: MessageBody): InteractionResponse {
  return { kind: "message", body };
}
