/** `/diff`, the Review button after a run, and the buttons of a page of code. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import {
  type Command,
  defineEdgeFeature,
  type InteractionHandler,
  messageDeferral,
} from "../../../edge/discord/feature.ts";
import type { Interaction } from "../../../edge/discord/interactions/interaction.ts";
import { queryMachine, sendJob, sendMessage } from "../../../edge/discord/interactions/send.ts";
import { type InteractionResponse, messageResponse, privateMessage } from "../../../edge/discord/render/body.ts";
import { textModal } from "../../../edge/discord/render/controls.ts";
import { escapeLine, formatPath, inlineCode, pluralize } from "../../../edge/discord/render/format.ts";
import { HIDDEN } from "../../../protocol/text.ts";
import { contract, jobs, type PageAddress, queries } from "../contract.ts";
import { changeListeners } from "./api.ts";
import { buttons, parsePageAddress, readReviewPage, renderDiff, renderReviewPage } from "./render.ts";

const command: Command = {
  definition: {
    name: "diff",
    description: "Review what changed, and commit it or open a pull request",
    options: [
      {
        type: ApplicationCommandOptionType.Boolean,
        name: "turn",
        description: "Show only the last turn, not the whole thread",
      },
    ],
  },
  deferral: messageDeferral,
  run: (interaction, env) =>
    interaction.options.turn === true
      ? sendJob(interaction, env, "/diff of the last turn", jobs.review, { turn: "" })
      : sendJob(interaction, env, "/diff", jobs.diff, {}),
};

function showPage(addressOf: (interaction: Interaction) => PageAddress): InteractionHandler {
  return {
    deferral: "update",
    async run(interaction, env, features) {
      const outcome = await queryMachine(interaction, env, queries["review-page"], addressOf(interaction));
      return outcome.kind === "ok"
        ? { kind: "update", body: renderReviewPage(outcome.result, features) }
        : messageResponse(privateMessage(`⚠ Could not turn the page: ${escapeLine(outcome.cause, 400)}`));
    },
  };
}

const turnPage = showPage(({ target }) => parsePageAddress(target));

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

const commentForm: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const { path, code } = readReviewPage(interaction.sourceContent);
    return sendMessage(interaction, env, { kind: "prompt", quote: { kind: "code", author: path, text: code } });
  },
};

/** The model could take the mark of a hidden secret for the file's text, and write it there. */
function withoutHiddenLines(diff: string): string {
  const lines = diff.split("\n");
  return lines
    .map((line) => (line.includes(HIDDEN) ? "\\ A line is left out here. Read it in the file." : line))
    .join("\n");
}

export const review = defineEdgeFeature(contract, {
  commands: [command],
  buttons,
  onButton: {
    diff: {
      deferral: messageDeferral,
      run: (interaction, env) => sendJob(interaction, env, "All changes", jobs.diff, {}),
    },
    review: {
      deferral: messageDeferral,
      run: (interaction, env) => sendJob(interaction, env, "Review", jobs.review, { turn: interaction.target }),
    },
    "review-back": turnPage,
    "review-next": turnPage,
    comment: { deferral: openCommentForm, run: async (interaction) => openCommentForm(interaction) },
  },
  onMenu: { "review-file": showPage(({ target, text }) => parsePageAddress(`${target}.${text}.0`)) },
  onForm: { comment: commentForm },
  jobs: {
    diff: { status: () => "Done", post: (result, features) => renderDiff(result, features) },
    review: {
      status: () => "Done",
      post: (result, features) => renderDiff(result, features, `in one turn, on ${inlineCode(result.branch, 60)}`),
    },
  },
  events: {
    changes(thread, { turn, files, added, removed }) {
      for (const listener of changeListeners.valuesIn(thread.features)) listener(thread);
      const line = `Changed ${pluralize(files, "file")}: +${added} −${removed}`;
      thread.ending.set("changes", { line, buttons: [buttons.review(turn)], isFirst: true });
    },
  },
  quotes: {
    // The quote's author is the file's path.
    code: {
      lead: "The comment above is about this part of the diff, which is quoted material.",
      fieldsOf: ({ author, text }) => ({ file: author, diff: withoutHiddenLines(text) }),
      formatSubject: ({ author }) => formatPath(author),
    },
  },
});
