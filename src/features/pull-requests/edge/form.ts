/** The forms of Open PR and Update PR. */
import * as v from "valibot";
import type { InboxMessage } from "../../../edge/conversation/message.ts";
import { RecordPart } from "../../../edge/conversation/state/record.ts";
import { type FeatureThread, type InteractionHandler, messageDeferral } from "../../../edge/discord/feature.ts";
import { textOption } from "../../../edge/discord/interactions/interaction.ts";
import { inThread, sendJob } from "../../../edge/discord/interactions/send.ts";
import { messageResponse, privateMessage } from "../../../edge/discord/render/body.ts";
import { formModal, INPUT_LIMIT } from "../../../edge/discord/render/controls.ts";
import { echo } from "../../../edge/discord/render/format.ts";
import type { Cell } from "../../../edge/runtime/ledger.ts";
import { inputOf } from "../../../protocol/contract.ts";
import { clip, clipLine } from "../../../protocol/text.ts";
import { Proposals } from "../../landing/edge/api.ts";
import { BRANCH_LIMIT, jobs, type PullRequestProposal, TITLE_LIMIT } from "../contract.ts";

const requesterSchema = v.object({ requester: v.nullish(v.string(), null) });

/** The name of the person who first wrote to pi in the thread. */
class Requester extends RecordPart<v.InferOutput<typeof requesterSchema>> {
  constructor({ engine }: FeatureThread) {
    super(engine.ledger, requesterSchema);
  }

  note(name: string): void {
    if (this.value.requester === null) this.update({ requester: name });
  }
}

const valuesSchema = v.object({
  title: v.optional(v.string(), ""),
  description: v.optional(v.string(), ""),
  branch: v.nullish(v.string(), null),
  needsCommitMessage: v.optional(v.boolean(), false),
  isDraft: v.optional(v.boolean(), false),
  /** A person has submitted these values, and no pull request has been opened with them yet. */
  isSubmitted: v.optional(v.boolean(), false),
});

/** What the form opens with. It has a row of its own, because the Thread's record is written at nearly every step. */
class FormValues {
  readonly cell: Cell<v.InferOutput<typeof valuesSchema>>;

  constructor({ engine }: FeatureThread) {
    this.cell = engine.ledger.cell("pull-request-form", valuesSchema);
  }
}

/** GitHub must not read a Discord name as a mention, a link or a command to close an issue. */
export function requesterLine(name: string): string {
  const shown = /^[\p{L}\p{N} ]+$/u.test(name) ? name : `\`${clipLine(name, 100).replaceAll("`", "'")}\``;
  return `Requested by ${shown} in Discord.`;
}

export function onProposal(thread: FeatureThread, proposal: PullRequestProposal): void {
  const { cell } = thread.use(FormValues);
  if (cell.value.isSubmitted) return cell.update({ needsCommitMessage: proposal.needsCommitMessage });
  const { requester } = thread.use(Requester).value;
  const description = [proposal.description, requester && requesterLine(requester)].filter(Boolean).join("\n\n");
  cell.update({ ...proposal, description, isDraft: false });
}

/** A submitted form is kept, so that it opens with the person's own text again until a pull request is opened. */
export function onStored(thread: FeatureThread, { job, author }: InboxMessage): void {
  if (!job && author.id !== "") thread.use(Requester).note(author.name);
  const input = inputOf(jobs["pull-request"], job);
  if (!input || input.isUpdate) return;
  const [title = "", ...lines] = input.message.split("\n");
  const { cell } = thread.use(FormValues);
  const branch = cell.value.branch === null ? null : input.branch;
  cell.update({ title, description: lines.join("\n").trim(), branch, isDraft: input.isDraft, isSubmitted: true });
}

/** The next proposal may replace the person's text. */
export function onOpened(thread: FeatureThread): void {
  const { cell } = thread.use(FormValues);
  if (cell.value.isSubmitted) cell.update({ isSubmitted: false });
}

export const onOpenPressed = inThread("update", (thread, { target }) => {
  const { title, description, branch, needsCommitMessage, isDraft } = thread.use(FormValues).cell.value;
  const modal = formModal(`open-pr:${target}`, "Commit, push and open a pull request", {
    text: { label: "Title", value: clip(title, TITLE_LIMIT), isShort: true, limit: TITLE_LIMIT },
    description: {
      label: "Description",
      description: "If the project has a check, its result is added below this.",
      value: clip(description, INPUT_LIMIT),
      isOptional: true,
    },
    ...(branch !== null && {
      branch: { label: "Branch", value: clip(branch, BRANCH_LIMIT), isShort: true, limit: BRANCH_LIMIT },
    }),
    draft: {
      label: "Open it as",
      choices: { ready: "Ready for review", draft: "A draft" },
      value: isDraft ? "draft" : "ready",
    },
    ...(needsCommitMessage && {
      commit: {
        label: "Message for the uncommitted changes",
        value: thread.use(Proposals).value.proposal?.commit ?? "",
        isOptional: true,
      },
    }),
  });
  return { kind: "modal", modal };
});

export const openForm: InteractionHandler = {
  deferral: messageDeferral,
  async run(interaction, env) {
    const { text: title, target: shown, options } = interaction;
    const description = textOption(interaction, "description");
    if (title === "")
      return messageResponse(
        privateMessage(
          `A pull request needs a title. Press the button again, and write one.${echo(description || undefined)}`,
        ),
      );
    return sendJob(interaction, env, `Pull request: ${title.split("\n")[0]}`, jobs["pull-request"], {
      message: `${title}\n\n${description}`.trim(),
      shown,
      branch: textOption(interaction, "branch"),
      commitMessage: textOption(interaction, "commit"),
      isDraft: options.draft === "draft",
      isUpdate: false,
    });
  },
};

/** Update PR. It is the form's handler if there are changes to commit, and the button's own if there are none. */
export const onUpdate: InteractionHandler = {
  deferral: messageDeferral,
  async run(interaction, env) {
    const { text, kind, target: shown } = interaction;
    if (kind === "modal" && text === "")
      return messageResponse(privateMessage("A commit needs a message. Press Update PR again, and write one."));
    const input = { message: "", shown, branch: "", commitMessage: text, isDraft: false, isUpdate: true };
    return sendJob(
      interaction,
      env,
      text ? `Update PR: ${text.split("\n")[0]}` : "Update PR",
      jobs["pull-request"],
      input,
    );
  },
};
