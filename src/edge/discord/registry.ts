/** Finds the handler for an interaction, and the renderer for a job's result. */
import type { CompletedJob, JobName } from "../../protocol/jobs.ts";
import * as modules from "./commands/index.ts";
import { dialogButtons, dialogForms } from "./components/dialog-buttons.ts";
import { messageButtons, resend } from "./components/message-buttons.ts";
import type { Command, InteractionHandler } from "./interactions/handler.ts";
import type { Interaction } from "./interactions/interaction.ts";
import type { ButtonAction } from "./render/body.ts";
import type { JobPost, JobRenderer } from "./render/job-result.ts";

/** Every job in the table needs a file of its name in `commands/` that exports its `renderer`. */
const jobModules: { readonly [Name in JobName]: { readonly renderer: JobRenderer<Name> } } = modules;

/** Every file in `commands/` needs to export a `command`, apart from these jobs, which no slash command is named after. */
const { "abort-merge": abortMerge, commit, drop, merge, open: _, push, ...others } = modules;
const commandModules: Readonly<Record<string, { readonly command: Command }>> = others;
const commands = new Map(Object.values(commandModules).map(({ command }) => [command.definition.name, command]));

export const commandDefinitions: readonly Command["definition"][] = [...commands.values()].map(
  ({ definition }) => definition,
);

/** Buttons and forms are keyed by the part of their `custom_id` before the colon. */
const buttons: Readonly<Record<ButtonAction, InteractionHandler>> = {
  ...messageButtons,
  ...dialogButtons,
  ...modules.ps.buttons,
  commit: commit.button,
  push: push.button,
  merge: merge.button,
  "abort-merge": abortMerge.button,
  drop: drop.button,
};
const forms = { ...dialogForms, edit: resend, ask: modules.ask.form, commit: commit.form };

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

export function renderJobPost<Name extends JobName>({ name, result }: CompletedJob<Name>): JobPost | null {
  return jobModules[name].renderer.post?.(result) ?? null;
}
