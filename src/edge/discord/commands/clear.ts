import type { Command } from "../interactions/handler.ts";
import { sendAction } from "../interactions/send.ts";

export const command: Command = {
  definition: { name: "clear", description: "Stop pi, and start this thread's session afresh" },
  deferral: () => "public",
  run: (interaction, env) => sendAction(interaction, env, { kind: "clear" }),
};
