/** Finds the handler for an interaction, and the renderer for a job's result. */
import type { CompletedJob, JobName } from "../../protocol/jobs.ts";
import * as modules from "./commands/index.ts";
import { dialogButtons, dialogForms } from "./components/dialog-buttons.ts";
import { liveCheckButton } from "./components/live-check-button.ts";
import { messageButtons, resend, transcript } from "./components/message-buttons.ts";
import type { Command, InteractionHandler } from "./interactions/handler.ts";
import type { Interaction } from "./interactions/interaction.ts";
import { operationButtons, operationForms } from "./interactions/operations.ts";
import { triggerButtons } from "./interactions/triggers.ts";
import type { ButtonAction } from "./render/body.ts";
import type { JobPost, JobRenderer } from "./render/job-result.ts";

/** Every job in the table needs a file of its name in `commands/` that exports its `renderer`. */
const jobModules: { readonly [Name in JobName]: { readonly renderer: JobRenderer<Name> } } = modules;

const commands = new Map(
  Object.values(modules).flatMap((each): [string, Command][] =>
    "command" in each ? [[each.command.definition.name, each.command]] : [],
  ),
);

export const commandDefinitions: readonly Command["definition"][] = [...commands.values()].map(
  ({ definition }) => definition,
);

const { "abort-merge": abortMerge, "clean-up": cleanUp } = modules;
const { "pull-request": pullRequest, "merge-pull-request": mergePullRequest } = modules;
const { "bring-changes": bringChanges, "env-files": envFiles, "registry-credential": registryCredential } = modules;

/** Buttons and forms are keyed by the part of their `custom_id` before the colon. */
const buttons: Readonly<Record<ButtonAction, InteractionHandler>> = {
  ...messageButtons,
  ...dialogButtons,
  ...operationButtons,
  ...triggerButtons,
  ...modules.ps.buttons,
  ...modules.review.buttons,
  ...pullRequest.buttons,
  ...envFiles.buttons,
  diff: modules.diff.button,
  commit: modules.commit.button,
  push: modules.push.button,
  merge: modules.merge.button,
  "abort-merge": abortMerge.button,
  drop: modules.drop.button,
  threads: modules.threads.button,
  undo: modules.undo.button,
  redo: modules.redo.button,
  revert: modules.revert.button,
  "merge-pr": mergePullRequest.button,
  "clean-up": cleanUp.button,
  "discard-work": cleanUp.discardButton,
  "bring-changes": bringChanges.button,
  "pass-credential": registryCredential.button,
  "live-check": liveCheckButton,
};
const forms = {
  ...dialogForms,
  ...operationForms,
  edit: resend,
  transcript,
  ask: modules.ask.form,
  commit: modules.commit.form,
  comment: modules.review.commentForm,
  "open-pr": pullRequest.form,
};

const handlers: Readonly<Record<Interaction["kind"], ReadonlyMap<string, InteractionHandler>>> = {
  command: commands,
  autocomplete: commands,
  button: new Map(Object.entries(buttons)),
  modal: new Map(Object.entries(forms)),
};

export function handlerFor({ kind, name }: Interaction): InteractionHandler | undefined {
  return handlers[kind].get(name);
}

export function commandFor({ name }: Interaction): Command | undefined {
  return commands.get(name);
}

export function renderJobStatus<Name extends JobName>({ name, result }: CompletedJob<Name>): string {
  return jobModules[name].renderer.status(result);
}

export function renderJobPosts<Name extends JobName>({ name, result }: CompletedJob<Name>): JobPost[] {
  return [jobModules[name].renderer.post?.(result) ?? []].flat();
}
