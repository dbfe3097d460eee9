/** The Commit button under `/diff`, and the form that asks for the commit's message. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendAction, sendJob } from "../interactions/send.ts";
import { privateMessage } from "../render/body.ts";
import { inlineCode, pluralize } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { messageResponse } from "../render/response.ts";

export const button: InteractionHandler = {
  deferral: () => "update",
  run: (interaction, env) => sendAction(interaction, env, { kind: "open-landing-form", form: "commit" }),
};

export const form: InteractionHandler = {
  deferral: messageDeferral,
  async run(interaction, env) {
    const { text } = interaction;
    if (text === "")
      return messageResponse(privateMessage("A commit needs a message. Press Commit again, and write one."));
    return sendJob(interaction, env, `Commit: ${text}`, { kind: "commit", message: text });
  },
};

export const renderer: JobRenderer<"commit"> = {
  status({ commit, files, left }) {
    const note = left > 0 ? `. Left alone: ${pluralize(left, "file")} with changes from outside this thread` : "";
    return `Committed ${pluralize(files, "file")} as ${inlineCode(commit, 40)}${note}`;
  },
};
