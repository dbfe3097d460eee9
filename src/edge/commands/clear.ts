import { actInThread, type Command } from "../interactions/handler.ts";

export const clear: Command = {
  definition: { name: "clear", description: "Stop pi, and start this thread's session afresh" },
  deferral: () => "public",
  run: (interaction, env) => actInThread(interaction, env, { kind: "clear" }),
};
