import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { privateMessage } from "../render/body.ts";
import { formatDollars } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { messageResponse } from "../render/response.ts";

const MAX_DOLLARS = 1_000_000;

export const command: Command = {
  definition: {
    name: "cap",
    description: "Set what this thread may spend before it asks",
    options: [
      {
        type: ApplicationCommandOptionType.Number,
        name: "dollars",
        description: "0 for no cap",
        required: true,
        min_value: 0,
        max_value: MAX_DOLLARS,
      },
    ],
  },
  deferral: messageDeferral,
  async run(interaction, env) {
    const dollars = Math.max(0, Number(interaction.options.dollars) || 0);
    if (dollars > MAX_DOLLARS)
      return messageResponse(privateMessage("A cap can be $1,000,000 at most. Use 0 for no cap."));
    return sendJob(interaction, env, `/cap ${dollars}`, { kind: "cap", dollars });
  },
};

export const renderer: JobRenderer<"cap"> = {
  status: ({ cap, spent }) =>
    `${cap > 0 ? `The cap is ${formatDollars(cap)}` : "There is no cap"}. This thread has spent ${formatDollars(spent)}`,
};
