/** An interaction, parsed at the border. */
import * as v from "valibot";
import { threadIdSchema as snowflake } from "../../protocol/frames.ts";
import {
  attachmentSchema,
  CONVERSATION_TYPES,
  filesOf,
  nameOf,
  quotableSchema,
  quoteOf,
  userSchema as user,
} from "../discord/message.ts";
import type { Picked } from "../hub/state.ts";
import type { Reply } from "../outbox/post.ts";
import type { Attachments, Person } from "../thread/state.ts";

export const PROMPT_LIMIT = 6_000;

export interface Interaction {
  readonly id: string;
  readonly reply: Reply;
  readonly person: Person;
  /** Null in a DM, where Discord names none. */
  readonly roles: readonly string[] | null;
  readonly channelId: string;
  /** A thread or a DM has a session. A channel only opens threads. */
  readonly inThread: boolean;
  readonly kind: "command" | "button" | "modal" | "autocomplete";
  /** The command's name, or what precedes the colon in a component's id. */
  readonly name: string;
  /** What follows that colon. */
  readonly target: string;
  /** The prompt option or the modal's input, trimmed. */
  readonly text: string;
  /** The message that a message command was used on. */
  readonly picked: Picked | null;
  readonly attached: Attachments | undefined;
}

const KINDS = { 2: "command", 3: "button", 4: "autocomplete", 5: "modal" } as const;

const name = v.pipe(v.string(), v.maxLength(100));
/** Discord counts characters, and one can take two UTF-16 units. */
const text = v.pipe(v.string(), v.maxLength(2 * PROMPT_LIMIT));

const schema = v.object({
  type: v.picklist([2, 3, 4, 5]),
  id: snowflake,
  application_id: snowflake,
  token: v.pipe(v.string(), v.minLength(1), v.maxLength(1_000)),
  channel: v.object({ id: snowflake, type: v.number() }),
  member: v.optional(v.object({ user, nick: v.nullish(name), roles: v.array(snowflake) })),
  user: v.optional(user),
  data: v.object({
    name: v.optional(name),
    custom_id: v.optional(name),
    options: v.optional(v.array(v.object({ name, value: v.optional(v.union([text, v.number(), v.boolean()])) })), []),
    components: v.optional(v.array(v.object({ component: v.optional(v.object({ value: v.optional(text) })) })), []),
    target_id: v.optional(snowflake),
    resolved: v.optional(
      v.object({
        messages: v.optional(v.record(snowflake, quotableSchema)),
        attachments: v.optional(v.record(snowflake, attachmentSchema), {}),
      }),
    ),
  }),
});

const ping = v.object({ type: v.literal(1) });

/** Null for a body that is not an interaction. */
export function parseInteraction(body: string, now: number): Interaction | "ping" | null {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), v.union([ping, schema])), body);
  if (!parsed.success) return null;
  const raw = parsed.output;
  if (raw.type === 1) return "ping";
  const caller = raw.member?.user ?? raw.user;
  if (!caller) return null;
  const { data } = raw;
  const [component = "", target = ""] = (data.custom_id ?? "").split(":");
  const typed = data.options.find((option) => option.name === "prompt")?.value ?? data.components[0]?.component?.value;
  const message = data.target_id === undefined ? undefined : data.resolved?.messages?.[data.target_id];
  const source = { channelId: raw.channel.id, messageId: data.target_id ?? "" };
  return {
    id: raw.id,
    reply: { applicationId: raw.application_id, token: raw.token, at: now },
    person: { id: caller.id, name: raw.member?.nick ?? nameOf(caller) },
    roles: raw.member?.roles ?? null,
    channelId: raw.channel.id,
    inThread: CONVERSATION_TYPES.includes(raw.channel.type),
    kind: KINDS[raw.type],
    name: data.name ?? component,
    target,
    text: typeof typed === "string" ? typed.trim() : "",
    picked: message ? { quote: quoteOf("picked", message), attached: filesOf(message.attachments, source) } : null,
    attached: filesOf(Object.values(data.resolved?.attachments ?? {}), null),
  };
}
