/** The questions of a worktree's setup, and the notices about a worktree. A notice holds nothing up: its buttons send jobs. */
import type { AttachResponse } from "../../../edge/conversation/placement.ts";
import { NO, RETRY, YES } from "../../../edge/conversation/reply-answers.ts";
import { admittedOwnerId } from "../../../edge/conversation/thread.ts";
import { callHub } from "../../../edge/discord/env.ts";
import { defineEdgeFeature, type InteractionHandler, messageDeferral } from "../../../edge/discord/feature.ts";
import { sendJob } from "../../../edge/discord/interactions/send.ts";
import { messageResponse, normalMessage, privateMessage, quietMessage } from "../../../edge/discord/render/body.ts";
import {
  codeBlock,
  escapeInvisible,
  escapeLine,
  formatFiles,
  formatList,
  inlineCode,
  pluralize,
} from "../../../edge/discord/render/format.ts";
import { refusals } from "../../../edge/discord/render/problems.ts";
import { Assignments } from "../../../edge/hub/assignments.ts";
import { LINE_LIMIT } from "../../../protocol/fields.ts";
import { tail } from "../../../protocol/text.ts";
import { contract, jobs } from "../contract.ts";
import { worktreeButtons as buttons } from "./api.ts";

/** The target of a button that is about the machine's own secrets. It changes when the thread moves to another machine. */
function machineMarkOf(assignment: AttachResponse["assignment"]): string {
  return assignment === "revoked" ? "" : String(assignment?.movedAt ?? "");
}

/** For a button whose target is `machineMarkOf`. */
function ownerOnSameMachine(run: InteractionHandler["run"]): InteractionHandler {
  const moved = "That was about the machine that this thread has left, so nothing was changed.";
  return {
    isOwnerOnly: true,
    deferral: messageDeferral,
    async run(interaction, env, features) {
      const mark = machineMarkOf(await callHub(env, Assignments).assignmentOf(interaction.channelId));
      return mark === interaction.target ? run(interaction, env, features) : messageResponse(privateMessage(moved));
    },
  };
}

function answerEnvFiles(label: string, isAllowed: boolean): InteractionHandler {
  return ownerOnSameMachine((interaction, env) => sendJob(interaction, env, label, jobs["env-files"], { isAllowed }));
}

/** A host can be too long for a `custom_id`, so the button of a `registry-refused` notice reads it from that notice. */
export function hostShownIn(content: string): string | undefined {
  return /`([^`]+)`/.exec(content)?.[1];
}

const passCredential = ownerOnSameMachine(async (interaction, env) => {
  const host = hostShownIn(interaction.sourceContent);
  if (host === undefined) return messageResponse(refusals.unknownCommand);
  return sendJob(interaction, env, "Pass in the credential", jobs["registry-credential"], { host });
});

export const worktrees = defineEdgeFeature(contract, {
  buttons,
  onButton: {
    "bring-changes": {
      deferral: messageDeferral,
      run: (interaction, env) =>
        sendJob(interaction, env, "Bring my changes", jobs["bring-changes"], { fingerprint: interaction.target }),
    },
    "copy-env": answerEnvFiles("Copy the env files", true),
    "skip-env": answerEnvFiles("Don't copy the env files", false),
    "pass-credential": passCredential,
    "clean-up": {
      deferral: messageDeferral,
      run: (interaction, env) => sendJob(interaction, env, "Clean up", jobs["clean-up"], {}),
    },
    "discard-work": {
      deferral: messageDeferral,
      run: (interaction, env) =>
        sendJob(interaction, env, "Remove anyway", jobs["clean-up"], { discard: interaction.target }),
    },
  },
  jobs: {
    "clean-up": {
      status: ({ branch, isBranchKept, wasGone }) =>
        wasGone
          ? "The worktree was already removed. A new message here gets a fresh one"
          : isBranchKept
            ? `Removed the worktree. ${inlineCode(branch, 100)} stays in the project's repository, because it has commits that are not merged`
            : `Removed the worktree and ${inlineCode(branch, 100)}. A new message here gets a fresh one`,
    },
    "bring-changes": {
      status({ fileCount, conflicts }) {
        if (fileCount === 0) return "Nothing to bring: the worktree has those changes already";
        return `Brought your changes to ${pluralize(fileCount, "file")}${conflicts.length > 0 ? ", with conflicts" : ""}`;
      },
      post: ({ conflicts }) =>
        conflicts.length > 0
          ? {
              body: normalMessage(
                `⚠ **Your changes conflict with this thread's.** These files now have conflict markers, and pi is told so.\n${formatFiles(conflicts)}`,
              ),
            }
          : null,
    },
    "env-files": {
      status: ({ isAllowed, fileCount }) =>
        isAllowed
          ? `Copied ${pluralize(fileCount, "env file")}. This project's new worktrees get them too`
          : "This project's new worktrees get no env files",
    },
    "registry-credential": {
      status: ({ host }) =>
        `Passed in the credential for ${inlineCode(host, 100)}. The install runs again with the next message`,
    },
  },
  questions: {
    install: {
      text: ({ command }) =>
        `**Run** ${inlineCode(command, 200)} **in this project's new worktrees?** It can run the install scripts of the project and its dependencies. Only the bot's owner can decide, and the answer is remembered.`,
      buttons: ["install", "never", "later"],
      buttonForNonOwners: "later",
      replies: { install: [YES], later: [NO] },
    },
    "setup-failed": {
      text({ command, cause, output }) {
        const block = output.trim() && `\n${codeBlock(tail(output.trimEnd(), 1_200))}`;
        return `**The worktree's setup did not finish.** ${inlineCode(command, 150)} ${escapeLine(cause, 200)}${block}`;
      },
      buttons: ["retry", "skip"],
      replies: { retry: [RETRY], skip: [/^(skip|go on|continue)( anyway)?$/] },
    },
  },
  events: {
    "local-changes"(thread, { files, fileCount, fingerprint }) {
      const text = `**The project's folder has uncommitted changes** in ${pluralize(fileCount, "file")}, which this thread's worktree lacks.\n${formatFiles(files, fileCount)}\n-# Bringing them copies them here, and leaves the project's folder as it is.`;
      thread.post({ ...quietMessage(text), buttons: [buttons["bring-changes"](fingerprint)] });
    },
    "env-files"(thread, { files, fileCount }) {
      const text = `**Copy the project's env files into its worktrees?** git ignores them, so a worktree lacks them. Commands and the model can read the copies.\n${formatFiles(files, fileCount)}\n-# Only the bot's owner can decide, and the answer is remembered for this project. pi does not wait for it.`;
      const mark = machineMarkOf(thread.assignment.value.assignment);
      thread.post(
        { ...normalMessage(text), buttons: [buttons["copy-env"](mark), buttons["skip-env"](mark)] },
        admittedOwnerId(thread),
      );
    },
    "registry-refused"(thread, { host }) {
      const text = `**A registry refused the install:** ${inlineCode(escapeInvisible(host), LINE_LIMIT)}. The machine has a credential for it, which the sandbox hides. If it is passed in, the install runs again before the next message, and the install's scripts can read it.\n-# Only the bot's owner can decide.`;
      const mark = machineMarkOf(thread.assignment.value.assignment);
      thread.post({ ...normalMessage(text), buttons: [buttons["pass-credential"](mark)] }, admittedOwnerId(thread));
    },
    "worktree-kept"(thread, { work: items, workCount, fingerprint }) {
      const work = items.map((item) => escapeLine(escapeInvisible(item), 100));
      const text = `**This thread's worktree was kept**, because it has work of its own.\n${formatList(work, workCount)}\n-# Removing it deletes that work for good, apart from the commits on the thread's branch, which stays in the project's repository.`;
      thread.post({ ...normalMessage(text), buttons: [buttons["discard-work"](fingerprint)] });
    },
  },
});
