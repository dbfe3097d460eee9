import { type Command, sendDeferral, sendJob } from "../interactions/handler.ts";

export const cap: Command = {
  definition: {
    name: "cap",
    description: "Set what this thread may spend before it asks",
    options: [{ type: 10, name: "dollars", description: "0 for no cap", required: true, min_value: 0 }],
  },
  deferral: sendDeferral,
  run(interaction, env) {
    const dollars = Math.max(0, Number(interaction.options.dollars) || 0);
    return sendJob(interaction, env, `/cap ${dollars}`, { kind: "cap", dollars });
  },
};
