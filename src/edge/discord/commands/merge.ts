/** The Merge button under `/diff`. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { inlineCode } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "Merge", { kind: "merge" }),
};

export const renderer: JobRenderer<"merge"> = {
  status: ({ kind, base }) =>
    kind === "merged"
      ? `Merged into ${inlineCode(base, 100)}`
      : `Not merged yet: pi is resolving conflicts with ${inlineCode(base, 100)}. Check its work with /diff, and merge again`,
};
