import { type Command, promptOptions, send, sendDeferral } from "../interactions/handler.ts";

export const queue: Command = {
  definition: {
    name: "queue",
    description: "Hold a message until pi's current run ends",
    options: promptOptions("What pi should do afterwards"),
  },
  deferral: sendDeferral,
  run: (interaction, env) => send(interaction, env, { kind: "queued" }),
};
