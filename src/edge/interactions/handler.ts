import type { APIApplicationCommandOption, RESTPostAPIApplicationCommandsJSONBody } from "discord-api-types/v10";
import { JOBS, type Job } from "../../protocol/jobs.ts";
import { isOwner } from "../access/members.ts";
import { type Answer, message } from "../answer.ts";
import { callHub, callThread, type Env } from "../env.ts";
import { notices } from "../render/notices.ts";
import type { Act } from "../thread/acts.ts";
import type { Letter } from "../thread/state.ts";
import { type Interaction, PROMPT_LIMIT, textOption } from "./interaction.ts";
import { findProject } from "./projects.ts";
import type { Choice } from "../../protocol/choices.ts";
import type { Query } from "../../protocol/queries.ts";

/** What Discord is told if the answer is not ready in time. It fixes who will see the answer. */
export type Deferral = "public" | "private" | "update" | Answer;

export interface Handler {
  readonly isOwnerOnly?: true;
  deferral(interaction: Interaction): Deferral;
  run(interaction: Interaction, env: Env): Promise<Answer>;
  /** Autocomplete does not bind what is submitted, so `run` checks every value again. */
  suggest?(interaction: Interaction, env: Env): Promise<readonly Choice[]>;
}

export interface Command extends Handler {
  readonly definition: RESTPostAPIApplicationCommandsJSONBody;
}

export function promptOptions(description: string): APIApplicationCommandOption[] {
  return [
    { type: 3, name: "prompt", description, required: true, max_length: PROMPT_LIMIT },
    { type: 11, name: "attachment", description: "An image or a file for pi" },
  ];
}

export async function actInThread(interaction: Interaction, env: Env, act: Act): Promise<Answer> {
  const { id, person, channelId, inThread } = interaction;
  if (!inThread) return message(notices.notAThread);
  const caller = { id, person, isOwner: await isOwner(env, person.id) };
  return callThread<Answer>(env, channelId, (thread) => thread.act(channelId, caller, act));
}

/** In a thread, the answer is the message's receipt. In a channel, a thread is opened for it. */
export function sendDeferral({ inThread }: Interaction): Deferral {
  return inThread ? "public" : "private";
}

export async function send(
  interaction: Interaction,
  env: Env,
  how: Pick<Letter, "kind"> & Partial<Letter>,
): Promise<Answer> {
  const { id, person, reply, channelId, parentId, attached, options } = interaction;
  const text = how.text ?? interaction.text;
  if (text === "" && !attached) return message(notices.emptyPrompt);
  const project = textOption(interaction, "project");
  const target = project === "" ? undefined : await findProject(env, person.id, project);
  if (project !== "" && !target) return message(notices.unknownProject(project, text));
  const wish = { parentId, target, worktree: typeof options.worktree === "boolean" ? options.worktree : undefined };
  const letter = { attached, wish, ...how, id, author: person, text };
  if (interaction.inThread) return actInThread(interaction, env, { kind: "send", letter, reply });
  return callHub<Answer>(env, (hub) => hub.open({ letter, channelId, reply }));
}

/** `text` is what the job's receipt shows. */
export async function sendJob(interaction: Interaction, env: Env, text: string, job: Job): Promise<Answer> {
  if (!interaction.inThread) return message(notices.notAThread);
  return send(interaction, env, { kind: JOBS[job.kind].waitsForRun ? "queued" : "prompt", text: text.trim(), job });
}

/** From the thread's machine, or from the one that a new thread would go to. */
export async function suggestFromMachine(
  interaction: Interaction,
  env: Env,
  what: Query["queryName"],
): Promise<Choice[]> {
  const { person, channelId: threadId, parentId, focused } = interaction;
  const project = textOption(interaction, "project");
  const target = (project !== "" && (await findProject(env, person.id, project))) || null;
  const query = { queryName: what, threadId, typed: textOption(interaction, focused ?? "") };
  return callHub<Choice[]>(env, (hub) => hub.suggest(query, { authorId: person.id, parentId, target }));
}
