/** The Open PR button under `/diff` with its form, and the Fix it button under a pull request's news. */
import type { JobResult } from "../../../protocol/jobs.ts";
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { formButton, orNewDiff } from "../interactions/landing.ts";
import { sendAction, sendJob } from "../interactions/send.ts";
import { normalMessage, privateMessage } from "../render/body.ts";
import { formatLink, inlineCode, pluralize } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { messageResponse } from "../render/response.ts";

export const buttons = {
  "open-pr": formButton("pullRequest"),
  fix: {
    deferral: () => "public",
    run: (interaction, env) =>
      sendAction(interaction, env, { kind: "fix", newsId: interaction.target, reply: interaction.reply }),
  },
} satisfies Record<string, InteractionHandler>;

export const form: InteractionHandler = {
  deferral: messageDeferral,
  async run(interaction, env) {
    const { text } = interaction;
    if (text === "")
      return messageResponse(privateMessage("A pull request needs a title. Press the button again, and write one."));
    return sendJob(interaction, env, `Pull request: ${text.split("\n")[0]}`, {
      kind: "pull-request",
      message: text,
      shown: interaction.target,
    });
  },
};

export const renderer: JobRenderer<"pull-request"> = orNewDiff<JobResult<"pull-request">>({
  status: () => "Pushed",
  post(result) {
    if (result.kind === "pushed") {
      const next = result.url
        ? formatLink("Open the pull request there", result.url)
        : "It is not on GitHub and printed no link, so open the pull request on its site";
      return {
        body: normalMessage(`Pushed ${inlineCode(result.branch, 100)} to ${inlineCode(result.remote, 100)}. ${next}.`),
      };
    }
    const { url, number, existed, head, left } = result;
    const lines = [
      `**${existed ? "Updated" : "Opened"}** ${formatLink(`pull request #${number}`, url)}`,
      ...(left > 0 ? [`-# ⚠ Left out: ${pluralize(left, "file")} with changes from outside this thread.`] : []),
      "-# Its checks and comments will be posted here.",
    ];
    return { body: { ...normalMessage(lines.join("\n")), buttons: [{ action: "merge-pr", target: head }] } };
  },
});
