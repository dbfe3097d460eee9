import { type Command, sendDeferral, sendJob } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";

export const compact: Command = {
  definition: {
    name: "compact",
    description: "Sum up the history to free the context, when the run has ended",
    options: [{ type: 3, name: "instructions", description: "What the summary should keep" }],
  },
  deferral: sendDeferral,
  run(interaction, env) {
    const instructions = textOption(interaction, "instructions");
    return sendJob(interaction, env, `/compact ${instructions}`, { kind: "compact", instructions });
  },
};
