import { type Command, promptOptions, send, sendDeferral } from "../interactions/handler.ts";

export const pi: Command = {
  definition: {
    name: "pi",
    description: "Give pi a task, or steer the one that it is on",
    options: promptOptions("What pi should do"),
  },
  deferral: sendDeferral,
  run: (interaction, env) => send(interaction, env, { kind: "prompt" }),
};
