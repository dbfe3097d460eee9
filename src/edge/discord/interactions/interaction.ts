/** Parses an interaction: a command, a button press, a submitted form or a request for autocomplete. */
import { ApplicationCommandOptionType, InteractionType } from "discord-api-types/v10";
import * as v from "valibot";
import { numericId as snowflake, PROMPT_LIMIT } from "../../../protocol/fields.ts";
import {
  type Attachments,
  attachmentsSchema,
  type CommandReply,
  type Person,
  quoteSchema,
} from "../../conversation/message.ts";
import {
  allAttachments,
  CONVERSATION_TYPES,
  discordAttachmentSchema,
  displayName,
  quotableSchema,
  toAttachments,
  toQuote,
  userSchema as user,
} from "../api/message.ts";

/** Discord waits this long for the response to an interaction. */
export const RESPONSE_DEADLINE_MS = 3_000;

export const pickedSchema = v.object({
  quote: quoteSchema,
  attached: v.optional(attachmentsSchema),
  threadId: v.optional(v.string()),
});

/** The message that a message command was used on. `threadId` is the thread that was created from it. */
export type PickedMessage = v.InferOutput<typeof pickedSchema>;

export interface Interaction {
  readonly id: string;
  readonly reply: CommandReply;
  readonly person: Person;
  /** Null in a DM, where Discord sends no roles. */
  readonly roles: readonly string[] | null;
  readonly channelId: string;
  /** The channel that a thread is in, or in which one would be opened. Null in a DM. */
  readonly parentId: string | null;
  /** True in a thread and in a DM, which have a session. False in a channel, where a message opens a thread. */
  readonly inThread: boolean;
  readonly kind: "command" | "button" | "modal" | "autocomplete";
  /** The command's name, or the part of a component's `custom_id` before the colon. */
  readonly name: string;
  /** The subcommand's name, or the part of a component's `custom_id` after the colon. */
  readonly target: string;
  /** The `prompt` option, the text in a form, or the value that was picked in a menu. */
  readonly text: string;
  /** A command's options, or a form's fields, by name. Their text is trimmed. */
  readonly options: Readonly<Partial<Record<string, string | number | boolean>>>;
  /** The option that is being typed. */
  readonly focused: string | null;
  /** The content of the bot's message whose button was pressed, or whose button opened the form. */
  readonly sourceContent: string;
  /** The message that a message command was used on. */
  readonly picked: PickedMessage | null;
  readonly attached: Attachments | undefined;
}

const KINDS = {
  [InteractionType.ApplicationCommand]: "command",
  [InteractionType.MessageComponent]: "button",
  [InteractionType.ApplicationCommandAutocomplete]: "autocomplete",
  [InteractionType.ModalSubmit]: "modal",
} as const;

const name = v.pipe(v.string(), v.maxLength(100));
/** Discord counts characters, and one can take two UTF-16 units. */
const text = v.pipe(v.string(), v.maxLength(2 * PROMPT_LIMIT));

const option = v.object({
  name,
  value: v.optional(v.union([v.pipe(text, v.trim()), v.number(), v.boolean()])),
  focused: v.optional(v.boolean()),
});

const formField = v.object({
  custom_id: v.optional(name, ""),
  value: v.nullish(text),
  values: v.nullish(v.array(name), []),
});

const schema = v.object({
  type: v.picklist([
    InteractionType.ApplicationCommand,
    InteractionType.MessageComponent,
    InteractionType.ApplicationCommandAutocomplete,
    InteractionType.ModalSubmit,
  ]),
  id: snowflake,
  application_id: snowflake,
  token: v.pipe(v.string(), v.minLength(1), v.maxLength(1_000)),
  channel: v.object({ id: snowflake, type: v.number(), parent_id: v.nullish(snowflake, null) }),
  member: v.optional(v.object({ user, nick: v.nullish(name), roles: v.array(snowflake) })),
  user: v.optional(user),
  message: v.optional(v.object({ content: v.optional(text, "") })),
  data: v.object({
    name: v.optional(name),
    custom_id: v.optional(name),
    options: v.optional(
      v.array(v.object({ ...option.entries, type: v.number(), options: v.optional(v.array(option), []) })),
      [],
    ),
    values: v.optional(v.array(name), []),
    components: v.optional(v.array(v.object({ component: v.optional(formField) })), []),
    target_id: v.optional(snowflake),
    resolved: v.optional(
      v.object({
        messages: v.optional(v.record(snowflake, quotableSchema)),
        attachments: v.optional(v.record(snowflake, discordAttachmentSchema), {}),
      }),
    ),
  }),
});

const ping = v.object({ type: v.literal(InteractionType.Ping) });

/** An option's value as text, or an empty string if it was not given. */
export function textOption({ options }: Interaction, key: string): string {
  return String(options[key] ?? "");
}

/** Returns null if the body is not an interaction. */
export function parseInteraction(body: string, now: number): Interaction | "ping" | null {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), v.union([ping, schema])), body);
  if (!parsed.success) return null;
  const raw = parsed.output;
  if (raw.type === InteractionType.Ping) return "ping";
  const caller = raw.member?.user ?? raw.user;
  if (!caller) return null;
  const { data } = raw;
  const [component = "", target = ""] = (data.custom_id ?? "").split(/:(.*)/s);
  const subcommand = data.options.find(({ type }) => type === ApplicationCommandOptionType.Subcommand);
  const given = subcommand?.options ?? data.options;
  const fields = data.components.flatMap((label) => label.component ?? []);
  const options = Object.fromEntries([
    ...given.map((each) => [each.name, each.value] as const),
    ...fields.map((field) => [field.custom_id, field.value?.trim() ?? field.values[0]] as const),
  ]);
  const typed = options.prompt ?? data.components[0]?.component?.value ?? data.values[0];
  const inThread = CONVERSATION_TYPES.includes(raw.channel.type);
  const message = data.target_id === undefined ? undefined : data.resolved?.messages?.[data.target_id];
  const source = { channelId: raw.channel.id, messageId: data.target_id ?? "" };
  return {
    id: raw.id,
    reply: { applicationId: raw.application_id, token: raw.token, at: now },
    person: { id: caller.id, name: raw.member?.nick ?? displayName(caller) },
    roles: raw.member?.roles ?? null,
    channelId: raw.channel.id,
    parentId: inThread ? raw.channel.parent_id : raw.channel.id,
    inThread,
    kind: KINDS[raw.type],
    name: data.name ?? component,
    target: subcommand?.name ?? target,
    // The answer to an extension's question is not trimmed, because its white space may matter.
    text: typeof typed !== "string" ? "" : component === "write" ? typed : typed.trim(),
    options,
    focused: given.find(({ focused }) => focused)?.name ?? null,
    sourceContent: raw.message?.content ?? "",
    picked: message
      ? {
          quote: toQuote("picked", message),
          attached: toAttachments(allAttachments(message), source),
          threadId: message.thread?.id,
        }
      : null,
    attached: toAttachments(Object.values(data.resolved?.attachments ?? {}), null),
  };
}
