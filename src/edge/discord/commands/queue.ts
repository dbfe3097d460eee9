import { type Command, messageDeferral } from "../interactions/handler.ts";
import { promptOptions } from "../interactions/options.ts";
import { sendMessage } from "../interactions/send.ts";

export const command: Command = {
  definition: {
    name: "queue",
    description: "Hold a message until pi's current run ends",
    options: promptOptions("What pi should do afterwards"),
  },
  deferral: messageDeferral,
  run: (interaction, env) => sendMessage(interaction, env, { kind: "queued" }),
};
