import type { Command } from "../interactions/handler.ts";
import { performAction } from "../interactions/send.ts";

export const command: Command = {
  definition: { name: "clear", description: "Stop pi, and start this thread's session afresh" },
  deferral: () => "public",
  run: (interaction, env) => performAction(interaction, env, { kind: "clear" }),
};
