/**
 * Schemas for the request bodies that Discord accepts (its errors call them "form bodies"). They include the limits
 * that Discord's OpenAPI file omits, and they reject unknown keys.
 */
import {
  ApplicationCommandType,
  ButtonStyle,
  ComponentType,
  InteractionResponseType,
  MessageFlags,
  TextInputStyle,
  ThreadAutoArchiveDuration,
} from "discord-api-types/v10";
import * as v from "valibot";
import { invalidFormBody } from "./api-error.ts";

function text(min: number, max: number): v.GenericSchema<string> {
  return v.pipe(
    v.string(),
    v.check((value) => value.isWellFormed(), "has an unpaired surrogate"),
    v.check(
      (value) => Array.from(value).length >= min && Array.from(value).length <= max,
      `must be ${min} to ${max} long`,
    ),
  );
}

const button = v.strictObject({
  type: v.literal(ComponentType.Button),
  style: v.picklist([ButtonStyle.Primary, ButtonStyle.Secondary, ButtonStyle.Success, ButtonStyle.Danger]),
  label: text(1, 80),
  disabled: v.optional(v.boolean()),
  custom_id: text(1, 100),
});

const menu = v.strictObject({
  type: v.literal(ComponentType.StringSelect),
  custom_id: text(1, 100),
  placeholder: v.optional(text(0, 150)),
  options: v.pipe(
    v.array(v.strictObject({ label: text(1, 100), value: text(1, 100) })),
    v.minLength(1),
    v.maxLength(25),
  ),
});

const row = v.pipe(
  v.array(v.variant("type", [button, menu])),
  v.minLength(1),
  v.maxLength(5),
  v.check(
    (all) => all.length === 1 || all.every(({ type }) => type === ComponentType.Button),
    "has a menu that is not alone in its row",
  ),
);

const rows = v.pipe(
  v.array(v.strictObject({ type: v.literal(ComponentType.ActionRow), components: row })),
  v.maxLength(5),
  v.check((all) => {
    const ids = all.flatMap(({ components }) => components.map(({ custom_id }) => custom_id));
    return new Set(ids).size === ids.length;
  }, "repeats a custom_id"),
);

function flags(allowed: number): v.GenericSchema<number | undefined, number> {
  return v.optional(
    v.pipe(
      v.number(),
      v.check((value) => (value & ~allowed) === 0, "has a flag that cannot be set here"),
    ),
    0,
  );
}

const message = {
  content: v.optional(text(0, 2_000), ""),
  components: v.optional(rows, []),
  allowed_mentions: v.optional(
    v.strictObject({
      parse: v.optional(v.array(v.picklist(["users", "roles", "everyone"])), []),
      users: v.optional(v.array(v.string()), []),
    }),
  ),
};

export const editForm = v.strictObject({ ...message, flags: flags(MessageFlags.SuppressEmbeds) });
export type MessageForm = v.InferOutput<typeof editForm>;

export const replyForm = v.strictObject({
  ...message,
  tts: v.optional(v.boolean()),
  enforce_nonce: v.optional(v.literal(false)),
  flags: flags(MessageFlags.SuppressEmbeds | MessageFlags.SuppressNotifications | MessageFlags.Ephemeral),
});

export const createForm = v.strictObject({
  ...message,
  flags: flags(MessageFlags.SuppressEmbeds | MessageFlags.SuppressNotifications),
  nonce: v.optional(text(1, 25)),
  enforce_nonce: v.optional(v.boolean()),
  tts: v.optional(v.boolean()),
  message_reference: v.optional(
    v.object({ message_id: v.string(), fail_if_not_exists: v.optional(v.boolean(), true) }),
  ),
  attachments: v.optional(
    v.pipe(v.array(v.strictObject({ id: v.string(), filename: text(1, 1_024) })), v.maxLength(10)),
  ),
});

export const threadForm = v.strictObject({
  name: text(1, 100),
  auto_archive_duration: v.optional(v.enum(ThreadAutoArchiveDuration)),
});

export const threadEditForm = v.union([
  v.strictObject({ name: text(1, 100) }),
  v.strictObject({ archived: v.literal(true) }),
]);

export const postForm = v.strictObject({
  name: text(1, 100),
  message: createForm,
  applied_tags: v.optional(v.pipe(v.array(v.string()), v.maxLength(5)), []),
});

export const dmForm = v.strictObject({ recipient_id: v.string() });

const input = v.strictObject({
  type: v.literal(ComponentType.TextInput),
  custom_id: text(1, 100),
  style: v.enum(TextInputStyle),
  max_length: v.optional(v.pipe(v.number(), v.maxValue(4_000))),
  required: v.optional(v.boolean()),
  value: v.optional(text(1, 4_000)),
  placeholder: v.optional(text(1, 100)),
});

const choice = v.strictObject({
  type: v.literal(ComponentType.StringSelect),
  custom_id: text(1, 100),
  options: v.pipe(
    v.array(v.strictObject({ label: text(1, 100), value: text(1, 100), default: v.optional(v.boolean()) })),
    v.minLength(1),
    v.maxLength(25),
  ),
});

const field = v.strictObject({
  type: v.literal(ComponentType.Label),
  label: text(1, 45),
  description: v.optional(text(1, 100)),
  component: v.pipe(
    v.variant("type", [input, choice]),
    v.check(
      (each) =>
        each.type !== ComponentType.TextInput || Array.from(each.value ?? "").length <= (each.max_length ?? 4_000),
      "has a value that is longer than its max_length",
    ),
  ),
});

const modal = v.strictObject({
  custom_id: text(1, 100),
  title: text(1, 45),
  components: v.pipe(v.array(field), v.minLength(1), v.maxLength(5)),
});
export type Modal = v.InferOutput<typeof modal>;

/** What a modal's field holds until the user changes it. */
export function initialValue({ component }: Modal["components"][number]): string {
  const value = "options" in component ? component.options.find((each) => each.default)?.value : component.value;
  return value ?? "";
}

export const callbackForm = v.variant("type", [
  v.strictObject({ type: v.literal(InteractionResponseType.ChannelMessageWithSource), data: replyForm }),
  v.strictObject({
    type: v.literal(InteractionResponseType.DeferredChannelMessageWithSource),
    data: v.optional(v.strictObject({ flags: flags(MessageFlags.Ephemeral) })),
  }),
  v.strictObject({ type: v.literal(InteractionResponseType.DeferredMessageUpdate) }),
  v.strictObject({ type: v.literal(InteractionResponseType.UpdateMessage), data: editForm }),
  v.strictObject({
    type: v.literal(InteractionResponseType.ApplicationCommandAutocompleteResult),
    data: v.object({
      choices: v.pipe(v.array(v.strictObject({ name: text(1, 100), value: text(0, 100) })), v.maxLength(25)),
    }),
  }),
  v.strictObject({ type: v.literal(InteractionResponseType.Modal), data: modal }),
]);
export type Callback = v.InferOutput<typeof callbackForm>;

const slashName = v.pipe(v.string(), v.regex(/^[-_a-z0-9]{1,32}$/));
const option = v.strictObject({
  type: v.number(),
  name: slashName,
  description: text(1, 100),
  required: v.optional(v.boolean()),
  max_length: v.optional(v.pipe(v.number(), v.maxValue(6_000))),
  min_value: v.optional(v.number()),
  max_value: v.optional(v.number()),
  autocomplete: v.optional(v.boolean()),
});
export type OptionForm = v.InferOutput<typeof option>;

const options = v.pipe(
  v.array(v.strictObject({ ...option.entries, options: v.optional(v.array(option), []) })),
  v.maxLength(25),
  v.check(
    (all) => all.every(({ required }, at) => !required || (all[at - 1]?.required ?? at === 0)),
    "has a required option after an optional one",
  ),
);

export const commandsForm = v.pipe(
  v.array(
    v.variant("type", [
      v.strictObject({
        type: v.optional(v.literal(ApplicationCommandType.ChatInput)),
        name: slashName,
        description: text(1, 100),
        options: v.optional(options, []),
      }),
      v.strictObject({ type: v.literal(ApplicationCommandType.Message), name: text(1, 32) }),
    ]),
  ),
  v.maxLength(100),
);
export type CommandForm = v.InferOutput<typeof commandsForm>[number];

/** Returns the options of a slash command. `fullName` may include a subcommand after a space. */
export function optionsOf(commands: readonly CommandForm[], fullName: string): OptionForm[] | undefined {
  const [name, subcommand] = fullName.split(" ");
  const command = commands.find((each) => each.name === name);
  const own = command && "options" in command ? command.options : undefined;
  return subcommand === undefined ? own : own?.find((each) => each.name === subcommand)?.options;
}

export function parseForm<S extends v.GenericSchema>(schema: S, body: unknown): v.InferOutput<S> {
  const result = v.safeParse(schema, body);
  if (!result.success) throw invalidFormBody(v.summarize(result.issues).slice(0, 500));
  return result.output;
}
