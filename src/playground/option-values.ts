/** Validates and converts the text typed into a command's options, as Discord's client does before sending it. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import type { Values as TypedValues } from "./discord/client.ts";
import type { OptionForm } from "./discord/forms.ts";
import type { OptionView, Values } from "./view.ts";

const KINDS: Readonly<Record<number, OptionView["kind"]>> = {
  [ApplicationCommandOptionType.Integer]: "number",
  [ApplicationCommandOptionType.Boolean]: "boolean",
  [ApplicationCommandOptionType.Number]: "number",
  [ApplicationCommandOptionType.Attachment]: "file",
};

export function kindOf({ type }: OptionForm): OptionView["kind"] {
  return KINDS[type] ?? "text";
}

/** Omits the options that were left empty. */
export function typedValues(options: readonly OptionForm[], values: Values): TypedValues {
  return Object.fromEntries(
    options.flatMap((option) => {
      const text = values[option.name]?.trim() ?? "";
      return text === "" || kindOf(option) === "file" ? [] : [[option.name, typed(option, text)]];
    }),
  );
}

function typed(option: OptionForm, text: string): string | number | boolean {
  const { name, min_value: minimum = -Infinity, max_value: maximum = Infinity, max_length: limit = 6_000 } = option;
  switch (kindOf(option)) {
    case "number":
      if (!Number.isFinite(Number(text))) throw new Error(`"${name}" must be a number.`);
      if (Number(text) < minimum) throw new Error(`"${name}" must be ${minimum} or more.`);
      if (Number(text) > maximum) throw new Error(`"${name}" must be ${maximum} or less.`);
      return Number(text);
    case "boolean":
      if (!/^(true|false)$/i.test(text)) throw new Error(`"${name}" must be True or False.`);
      return text.toLowerCase() === "true";
    default:
      if (text.length > limit)
        throw new Error(`"${name}" is limited to ${limit} characters: shorten it, or attach a file.`);
      return text;
  }
}
