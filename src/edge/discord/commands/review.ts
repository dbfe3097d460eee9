/** The Review button after a run, and the buttons of a page of code. */
import type { PageAddress } from "../../../protocol/review.ts";
import type { Env } from "../env.ts";
import { type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import { queryMachine, sendJob, sendMessage } from "../interactions/send.ts";
import { privateMessage } from "../render/body.ts";
import { parsePageAddress, readReviewPage, renderDiff, renderReviewPage } from "../render/diff.ts";
import { escapeLine, inlineCode } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { textModal } from "../render/modals.ts";
import { type InteractionResponse, messageResponse } from "../render/response.ts";

function showPage(addressOf: (interaction: Interaction) => PageAddress): InteractionHandler {
  async function run(interaction: Interaction, env: Env): Promise<InteractionResponse> {
    const { channelId: threadId, person, parentId } = interaction;
    const request = { queryName: "review-page", threadId, ...addressOf(interaction) } as const;
    const outcome = await queryMachine(env, request, { authorId: person.id, parentId, target: null });
    return outcome.kind === "ok"
      ? { kind: "update", body: renderReviewPage(outcome.result) }
      : messageResponse(privateMessage(`⚠ Could not turn the page: ${escapeLine(outcome.cause, 400)}`));
  }
  return { deferral: () => "update", run };
}

function openCommentForm({ target, sourceContent }: Interaction): InteractionResponse {
  const label = readReviewPage(sourceContent).path.split("/").at(-1) ?? "";
  const form = {
    id: `comment:${target}`,
    title: "Comment",
    label,
    placeholder: "pi gets this with the code on the page",
  };
  return { kind: "modal", modal: textModal(form) };
}

const turnPage = showPage(({ target }) => parsePageAddress(target));

export const buttons = {
  review: {
    deferral: messageDeferral,
    run: (interaction, env) => sendJob(interaction, env, "Review", { kind: "review", turn: interaction.target }),
  },
  "review-back": turnPage,
  "review-next": turnPage,
  "review-file": showPage(({ target, text }) => parsePageAddress(`${target}.${text}.0`)),
  comment: { deferral: openCommentForm, run: async (interaction) => openCommentForm(interaction) },
} satisfies Record<string, InteractionHandler>;

export const commentForm: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const { path, code } = readReviewPage(interaction.sourceContent);
    return sendMessage(interaction, env, { kind: "prompt", quote: { kind: "code", author: path, text: code } });
  },
};

export const renderer: JobRenderer<"review"> = {
  status: () => "Done",
  post: (result) => renderDiff(result, `in one turn, on ${inlineCode(result.branch, 60)}`),
};
