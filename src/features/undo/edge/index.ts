/** `/undo`, and the Undo, Redo and Revert file buttons. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import type { IncomingMessage } from "../../../edge/conversation/message.ts";
import { requestStop } from "../../../edge/conversation/stop.ts";
import { closeOffer } from "../../../edge/conversation/task.ts";
import {
  type Command,
  defineEdgeFeature,
  type FeatureThread,
  type InteractionHandler,
  messageDeferral,
} from "../../../edge/discord/feature.ts";
import { textOption } from "../../../edge/discord/interactions/interaction.ts";
import { autocompleteFromMachine, sendJob } from "../../../edge/discord/interactions/send.ts";
import { inputOf } from "../../../protocol/contract.ts";
import { coreContract } from "../../../protocol/core-contract.ts";
import { pageButtons, parsePageAddress, readReviewPage } from "../../review/edge/api.ts";
import { type ConflictPolicy, contract, jobs } from "../contract.ts";
import { buttons, renderRestoration, restorationStatus } from "./render.ts";

const command: Command = {
  definition: {
    name: "undo",
    description: "Take back the last turn: its files and its conversation",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "to",
        description: "Go back to just before this message",
        autocomplete: true,
      },
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, coreContract.queries.messages),
  run: (interaction, env) =>
    sendJob(interaction, env, "/undo", jobs.undo, {
      to: textOption(interaction, "to"),
      onConflict: "ask",
      shown: "",
    }),
};

/** Reads the target of an Undo or Redo button: what to do on a conflict, what to take back, and the plan's fingerprint. */
function parseRestoreTarget(target: string): {
  readonly onConflict: ConflictPolicy;
  readonly id: string;
  readonly shown: string;
} {
  const [policy, id = "", shown = ""] = target.split(".");
  return { onConflict: policy === "keep" || policy === "overwrite" ? policy : "ask", id, shown };
}

/** The buttons under a plan. */
const onUndo: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const { onConflict, id: to, shown } = parseRestoreTarget(interaction.target);
    const label = onConflict === "overwrite" ? "Undo, and overwrite" : "Undo";
    return sendJob(interaction, env, label, jobs.undo, { to, onConflict, shown });
  },
};

const onRedo: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const { onConflict, id: undone, shown } = parseRestoreTarget(interaction.target);
    return sendJob(interaction, env, "Redo", jobs.redo, { undone, onConflict, shown });
  },
};

const onRevert: InteractionHandler = {
  deferral: messageDeferral,
  run(interaction, env) {
    const { review, file } = parsePageAddress(interaction.target);
    const label = `Revert ${readReviewPage(interaction.sourceContent).path}`;
    return sendJob(interaction, env, label, jobs.revert, { review, file });
  },
};

/**
 * `/undo` acts at once, so it first stops the run and returns the messages that pi has not read. Returns what to say if
 * stopping is all that there is to undo. The job is then not stored.
 */
function stopForUndo(thread: FeatureThread, message: IncomingMessage): string | null {
  const { runs, inbox, requests } = thread;
  const input = inputOf(jobs.undo, message.job);
  if (!input) return null;
  closeOffer(thread);
  const prompts = inbox.unread().filter(({ job }) => !job);
  const isPaused = runs.value.pausedUntil !== null;
  if (requests.isStoppingRun || (!runs.current && !isPaused && prompts.length === 0)) return null;
  // The last thing that the person sent is not a turn yet. Undoing the turn before it would take back finished work.
  const isUnstarted =
    input.to === "" && !runs.current?.hasRead && !isPaused && prompts.some(({ kind }) => kind !== "system");
  requestStop(thread, "stop");
  return isUnstarted
    ? "pi had not read the last message, so that is handed back. Use `/undo` again for the turn before it."
    : null;
}

export const undo = defineEdgeFeature(contract, {
  commands: [command],
  buttons,
  onButton: { undo: onUndo, redo: onRedo, revert: onRevert },
  jobs: {
    undo: {
      status: restorationStatus,
      post: (result) => renderRestoration(result, "Undid", "undo"),
    },
    redo: {
      status: restorationStatus,
      post: (result) => renderRestoration(result, "Brought back", "redo"),
    },
    revert: {
      status: restorationStatus,
      post: (result) => renderRestoration(result, "Reverted", null),
    },
  },
  thread: { beforeStore: stopForUndo },
  contributions: [
    pageButtons.contribute((target, change) => buttons.revert(target, { isDisabled: change.hasOutsideChanges })),
  ],
});
