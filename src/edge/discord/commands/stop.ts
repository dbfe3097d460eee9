import type { Command } from "../interactions/handler.ts";
import { sendAction } from "../interactions/send.ts";

export const command: Command = {
  definition: { name: "stop", description: "Stop pi, and hand back what it has not read" },
  deferral: () => "public",
  run: (interaction, env) => sendAction(interaction, env, { kind: "stop", runId: null }),
};
