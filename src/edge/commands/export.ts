import { type Command, sendDeferral, sendJob } from "../interactions/handler.ts";

export const exportSession: Command = {
  definition: { name: "export", description: "Upload the session as a web page" },
  deferral: sendDeferral,
  run: (interaction, env) => sendJob(interaction, env, "/export", { kind: "export" }),
};
