import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { sendJob } from "../interactions/send.ts";
import { formatTokens } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const command: Command = {
  definition: {
    name: "compact",
    description: "Sum up the history to free the context, when the run has ended",
    options: [
      { type: ApplicationCommandOptionType.String, name: "instructions", description: "What the summary should keep" },
    ],
  },
  deferral: messageDeferral,
  run(interaction, env) {
    const instructions = textOption(interaction, "instructions");
    return sendJob(interaction, env, `/compact ${instructions}`, { kind: "compact", instructions });
  },
};

export const renderer: JobRenderer<"compact"> = { status: ({ tokens }) => `Compacted from ${formatTokens(tokens)}` };
