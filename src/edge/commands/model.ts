import { type Command, sendDeferral, sendJob, suggestFromMachine } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";

export const model: Command = {
  definition: {
    name: "model",
    description: "Change this thread's model",
    options: [{ type: 3, name: "name", description: "Type any part of its name", required: true, autocomplete: true }],
  },
  deferral: sendDeferral,
  suggest: (interaction, env) => suggestFromMachine(interaction, env, "models"),
  run(interaction, env) {
    const wanted = textOption(interaction, "name");
    return sendJob(interaction, env, `/model ${wanted}`, { kind: "model", wanted });
  },
};
