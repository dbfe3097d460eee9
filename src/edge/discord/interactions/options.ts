/** For the options in a command's definition. */
import { type APIApplicationCommandOption, ApplicationCommandOptionType } from "discord-api-types/v10";
import { PROMPT_LIMIT } from "../../../protocol/fields.ts";

export function promptOptions(description: string): APIApplicationCommandOption[] {
  return [
    {
      type: ApplicationCommandOptionType.String,
      name: "prompt",
      description,
      required: true,
      max_length: PROMPT_LIMIT,
    },
    { type: ApplicationCommandOptionType.Attachment, name: "attachment", description: "An image or a file for pi" },
  ];
}
