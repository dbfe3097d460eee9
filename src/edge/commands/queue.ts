import { type Command, promptOption, send, sendDeferral } from "../interactions/handler.ts";

export const queue: Command = {
  definition: {
    name: "queue",
    description: "Hold a message until pi's current run ends",
    options: [promptOption("What pi should do afterwards")],
  },
  deferral: sendDeferral,
  run: (interaction, env) => send(interaction, env, { kind: "queued" }),
};
