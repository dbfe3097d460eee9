import { type Command, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { normalMessage } from "../render/body.ts";
import { type JobRenderer, postWithFile } from "../render/job-result.ts";

export const command: Command = {
  definition: { name: "export", description: "Upload the session as a web page" },
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "/export", { kind: "export" }),
};

export const renderer: JobRenderer<"export"> = {
  status: () => "Done",
  post: ({ upload }) => postWithFile(normalMessage("The session so far. Open the file in a browser."), upload),
};
