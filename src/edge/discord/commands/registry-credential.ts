/** The owner's button under the notice that a private registry has refused the install. */
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { inlineCode } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { refusals } from "../render/refusals.ts";
import { messageResponse } from "../render/response.ts";
import { hostShownIn } from "../render/worktree.ts";

export const button: InteractionHandler = {
  isOwnerOnly: true,
  deferral: messageDeferral,
  async run(interaction, env) {
    const host = hostShownIn(interaction.sourceContent);
    if (host === undefined) return messageResponse(refusals.unknownCommand);
    return sendJob(interaction, env, "Pass in the credential", { kind: "registry-credential", host });
  },
};

export const renderer: JobRenderer<"registry-credential"> = {
  status: ({ host }) =>
    `Passed in the credential for ${inlineCode(host, 100)}. The install runs again before the next message`,
};
