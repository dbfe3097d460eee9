/** The Commit, Push, Merge and Abort merge buttons under a diff. */
import { ButtonStyle } from "discord-api-types/v10";
import { storeSystemMessage } from "../../../edge/conversation/inbox.ts";
import { NO, YES } from "../../../edge/conversation/reply-answers.ts";
import {
  defineEdgeFeature,
  type FeatureThread,
  type InteractionHandler,
  messageDeferral,
} from "../../../edge/discord/feature.ts";
import { sendJob } from "../../../edge/discord/interactions/send.ts";
import { defineButtons, messageResponse, normalMessage, privateMessage } from "../../../edge/discord/render/body.ts";
import { escapeInvisible, formatFiles, inlineCode, pluralize } from "../../../edge/discord/render/format.ts";
import { changeListeners, diffButtons } from "../../review/edge/api.ts";
import { contract, jobs } from "../contract.ts";
import { formButton, orNewDiff, Proposals } from "./api.ts";

const buttons = defineButtons({
  commit: ["Commit", ButtonStyle.Primary],
  push: ["Push", ButtonStyle.Secondary],
  merge: ["Merge", ButtonStyle.Success],
  "abort-merge": ["Abort merge", ButtonStyle.Danger],
});

const commitForm: InteractionHandler = {
  deferral: messageDeferral,
  async run(interaction, env) {
    const { text } = interaction;
    if (text === "")
      return messageResponse(privateMessage("A commit needs a message. Press Commit again, and write one."));
    return sendJob(interaction, env, `Commit: ${text}`, jobs.commit, { message: text, shown: interaction.target });
  },
};

function conflictText(base: string, files: readonly string[]): string {
  return (
    `Merging ${JSON.stringify(base)} into this branch stopped at conflicts in ${JSON.stringify(files)}. ` +
    "Resolve them so that the intent of both sides is kept, check the result, and commit the merge."
  );
}

function forgetProposal(thread: FeatureThread): void {
  thread.use(Proposals).set(null);
}

export const landing = defineEdgeFeature(contract, {
  buttons,
  onButton: {
    commit: formButton("commit", { id: "commit", title: "Commit", label: "The commit's message" }),
    push: {
      deferral: messageDeferral,
      run: (interaction, env) => sendJob(interaction, env, "Push", jobs.push, { shown: interaction.target }),
    },
    merge: {
      deferral: messageDeferral,
      run: (interaction, env) => sendJob(interaction, env, "Merge", jobs.merge, { shown: interaction.target }),
    },
    "abort-merge": {
      deferral: messageDeferral,
      run: (interaction, env) =>
        sendJob(interaction, env, "Abort merge", jobs["abort-merge"], { shown: interaction.target }),
    },
  },
  onForm: { commit: commitForm },
  jobs: {
    commit: orNewDiff({
      status: ({ commit, files, left, changedByHooks, leftByHooks }) =>
        [
          `Committed ${pluralize(files, "file")} as ${inlineCode(commit, 40)}`,
          changedByHooks && `Hooks changed ${pluralize(changedByHooks, "file")} in it`,
          left && `Left alone: ${pluralize(left, "file")} with changes from outside this thread`,
          leftByHooks && `Changed during the commit, and not committed: ${pluralize(leftByHooks, "file")}`,
        ]
          .filter(Boolean)
          .join(". "),
      onResult: forgetProposal,
    }),
    push: orNewDiff({
      status({ branch, remote, left, isUnchanged }) {
        const [what, where] = [inlineCode(branch, 100), inlineCode(remote, 100)];
        const outcome = isUnchanged ? `Nothing to push: ${where} already has ${what}` : `Pushed ${what} to ${where}`;
        return left ? `${outcome}. Left out: ${pluralize(left, "uncommitted file")}` : outcome;
      },
      post: ({ left, shown }) =>
        left
          ? {
              body: {
                ...normalMessage(`⚠ The push left out ${pluralize(left, "uncommitted file")}. Commit, and push again.`),
                buttons: [buttons.commit(shown), buttons.push(shown)],
              },
            }
          : null,
    }),
    merge: orNewDiff({
      status(result) {
        const base = inlineCode(result.base, 100);
        if (result.kind === "conflict")
          return `Not merged yet: pi is resolving conflicts with ${base}. Check its work with /diff, and merge again`;
        if (result.isUnchanged) return `Already merged: ${base} has all of this branch`;
        const kept = result.replaced
          ? `. This thread's versions replaced the edits that you brought, which ${inlineCode(`git show ${result.replaced}`, 60)} still shows`
          : "";
        const where = result.remote
          ? ` on the machine only. ${inlineCode(result.remote, 60)} gets it when you push ${base} there`
          : " on the machine";
        return `Merged into ${base}${where}${kept}`;
      },
      onResult: (thread, result) =>
        result.kind === "conflict" && storeSystemMessage(thread, conflictText(result.base, result.files)),
    }),
    "abort-merge": orNewDiff({
      status: ({ wasMerging }) =>
        wasMerging ? "Aborted: the branch is as it was before the merge" : "No merge is in progress",
    }),
  },
  questions: {
    "protected-merge": {
      text: ({ base, files, fileCount }) =>
        `**Merge changes to ${pluralize(fileCount, "protected file")} into** ${inlineCode(escapeInvisible(base), 100)}**?** git or pi runs what is in them outside the sandbox. Only the bot's owner can allow it.\n${formatFiles(files, fileCount)}`,
      buttons: ["yes", "no"],
      labels: { yes: "Merge", no: "Cancel" },
      buttonForNonOwners: "no",
      replies: { yes: [YES, /^merge( it)?$/], no: [NO] },
    },
  },
  events: { proposal: (thread, proposal) => thread.use(Proposals).set(proposal) },
  contributions: [diffButtons.contribute(buttons), changeListeners.contribute(forgetProposal)],
});
