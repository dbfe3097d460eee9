/** The Commit, Push, Merge, Update from base and Abort merge buttons. */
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
import {
  escapeInvisible,
  escapeLine,
  formatFiles,
  inlineCode,
  pluralize,
} from "../../../edge/discord/render/format.ts";
import { mergeTables } from "../../../protocol/contract.ts";
import { changeListeners, diffButtons, reviewButtons } from "../../review/edge/api.ts";
import { contract, jobs } from "../contract.ts";
import { checkWarningLines, commitButton, orRefusal, Proposals, updateButtons, withCheckWarning } from "./api.ts";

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

function updateFrom(from: "base" | "own-branch", label: string): InteractionHandler {
  return {
    deferral: messageDeferral,
    run: (interaction, env) => sendJob(interaction, env, label, jobs.update, { from, shown: interaction.target }),
  };
}

export const landing = defineEdgeFeature(contract, {
  buttons: { ...buttons, ...updateButtons },
  onButton: {
    commit: commitButton("commit", "Commit"),
    "update-base": updateFrom("base", "Update from base"),
    "update-own": updateFrom("own-branch", "Update from the remote"),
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
    commit: orRefusal({
      status(result) {
        if (result.kind === "unchanged")
          return [
            "Nothing to commit: this thread has changed nothing since the last commit",
            ...result.notes.map((note) => escapeLine(note, 300)),
          ].join(". ");
        const { commit, files, left, changedByHooks, leftByHooks, check } = result;
        const sentences = [
          `Committed ${pluralize(files, "file")} as ${inlineCode(commit, 40)}`,
          changedByHooks && `Hooks changed ${pluralize(changedByHooks, "file")} in it`,
          left && `Left alone: ${pluralize(left, "file")} with changes from outside this thread`,
          leftByHooks && `Changed during the commit, and not committed: ${pluralize(leftByHooks, "file")}`,
        ];
        return withCheckWarning(sentences.filter(Boolean).join(". "), check);
      },
    }),
    push: orRefusal({
      status({ branch, remote, left, isUnchanged, check }) {
        const [what, where] = [inlineCode(branch, 100), inlineCode(remote, 100)];
        const outcome = isUnchanged ? `Nothing to push: ${where} already has ${what}` : `Pushed ${what} to ${where}`;
        return withCheckWarning(left ? `${outcome}. Left out: ${pluralize(left, "uncommitted file")}` : outcome, check);
      },
      post: ({ left, shown, check }) =>
        left
          ? {
              body: {
                ...normalMessage(
                  [
                    `⚠ The push left out ${pluralize(left, "uncommitted file")}. Commit, and push again.`,
                    ...checkWarningLines(check),
                  ].join("\n"),
                ),
                buttons: [buttons.commit(shown), buttons.push(shown)],
              },
            }
          : null,
    }),
    merge: orRefusal({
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
        return withCheckWarning(`Merged into ${base}${where}${kept}`, result.check);
      },
      onResult: (thread, result) =>
        result.kind === "conflict" && storeSystemMessage(thread, conflictText(result.base, result.files)),
    }),
    update: orRefusal({
      status(result) {
        if (result.kind === "conflict") return `pi is resolving conflicts with ${inlineCode(result.base, 100)}`;
        return result.kind === "updated"
          ? "Updated"
          : `Up to date: this branch has all of ${inlineCode(result.source, 100)}`;
      },
      post(result, features) {
        if (result.kind !== "updated") return null;
        const { source, commits, shown, action, check } = result;
        const factories = mergeTables(diffButtons.valuesIn(features));
        const next = [action, check && "run-check"].flatMap((name) => factories.get(name ?? "")?.(shown) ?? []);
        const text = `**Merged ${pluralize(commits, "commit")} of** ${inlineCode(source, 100)} into this thread's branch. Nothing is pushed yet.`;
        return {
          body: {
            ...normalMessage([text, ...checkWarningLines(check)].join("\n")),
            buttons: [...next, reviewButtons.diff("")],
          },
        };
      },
      onResult: (thread, result) =>
        result.kind === "conflict" && storeSystemMessage(thread, conflictText(result.base, result.files)),
    }),
    "abort-merge": orRefusal({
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
  contributions: [
    diffButtons.contribute({ ...buttons, "update-base": updateButtons["update-base"] }),
    changeListeners.contribute(forgetProposal),
  ],
});
