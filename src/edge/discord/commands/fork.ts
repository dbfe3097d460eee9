import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { PROMPT_LIMIT } from "../../../protocol/fields.ts";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { autocompleteFromMachine, sendJob } from "../interactions/send.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { refusals } from "../render/refusals.ts";
import { messageResponse } from "../render/response.ts";

export const command: Command = {
  definition: {
    name: "fork",
    description: "Open a new thread on a copy of this session. A run here goes on",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "prompt",
        description: "The new thread's first message",
        max_length: PROMPT_LIMIT,
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "from",
        description: "Go back to just before this message",
        autocomplete: true,
      },
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, "messages"),
  async run(interaction, env) {
    const { text: prompt, parentId } = interaction;
    if (parentId === null) return messageResponse(refusals.noThreadsInDm);
    return sendJob(interaction, env, `/fork ${prompt}`, {
      kind: "fork",
      before: textOption(interaction, "from"),
      prompt,
    });
  },
};

export const renderer: JobRenderer<"fork"> = { status: () => "Done" };
