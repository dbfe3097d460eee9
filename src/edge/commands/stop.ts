import { actInThread, type Command } from "../interactions/handler.ts";

export const stop: Command = {
  definition: { name: "stop", description: "Stop pi, and hand back what it has not read" },
  deferral: () => "public",
  run: (interaction, env) => actInThread(interaction, env, { kind: "stop", run: null }),
};
