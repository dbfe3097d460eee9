import { type Command, sendDeferral, sendJob, suggestFromMachine } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";

export const thinking: Command = {
  definition: {
    name: "thinking",
    description: "Change how much this thread's model thinks",
    options: [
      { type: 3, name: "level", description: "The levels that the model has", required: true, autocomplete: true },
    ],
  },
  deferral: sendDeferral,
  suggest: (interaction, env) => suggestFromMachine(interaction, env, "thinking"),
  run(interaction, env) {
    const wanted = textOption(interaction, "level");
    return sendJob(interaction, env, `/thinking ${wanted}`, { kind: "thinking", wanted });
  },
};
