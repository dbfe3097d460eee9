/** The Push button under `/diff`. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { inlineCode } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "Push", { kind: "push" }),
};

export const renderer: JobRenderer<"push"> = {
  status: ({ branch, remote }) => `Pushed ${inlineCode(branch, 100)} to ${inlineCode(remote, 100)}`,
};
