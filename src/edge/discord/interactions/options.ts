/** For the options in a command's definition. */
import type { APIApplicationCommandOption } from "discord-api-types/v10";
import { PROMPT_LIMIT } from "../../../protocol/fields.ts";

/** Discord's numbers for the types of an option. Importing its library's enum would add to the edge's bundle. */
export const OPTION = { subcommand: 1, string: 3, integer: 4, boolean: 5, number: 10, attachment: 11 } as const;

export function promptOptions(description: string): APIApplicationCommandOption[] {
  return [
    { type: OPTION.string, name: "prompt", description, required: true, max_length: PROMPT_LIMIT },
    { type: OPTION.attachment, name: "attachment", description: "An image or a file for pi" },
  ];
}
