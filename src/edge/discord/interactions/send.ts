/**
 * What a handler can do with an interaction: choose a project, send a message or a job, perform a user action, or query
 * a machine.
 */
import {
  type APIApplicationCommandOption,
  ApplicationCommandOptionType,
  RESTJSONErrorCodes,
} from "discord-api-types/v10";
import * as v from "valibot";
import { type Choice, filterChoices, resolveChoice } from "../../../protocol/choices.ts";
import { createJob, type InputOf, type JobType, type QueryType, type ResultOf } from "../../../protocol/contract.ts";
import type { ChoicesQuery } from "../../../protocol/core-contract.ts";
import type { Caller, UserAction } from "../../conversation/actions.ts";
import type { CommandReply, MessageContent } from "../../conversation/message.ts";
import { admits, type Target } from "../../conversation/placement.ts";
import { Machines, type MachineStatus } from "../../hub/machines.ts";
import { Openings } from "../../hub/openings.ts";
import { Queries, type QueryOutcome } from "../../hub/queries.ts";
import { withTimeout } from "../../runtime/timeouts.ts";
import { isOwner } from "../access.ts";
import { timeOf, withoutMarkup } from "../api/message.ts";
import { callDiscord } from "../api/rest.ts";
import { callHub, callThread, type Env, settingsOf } from "../env.ts";
import type { Deferral, InteractionHandler, ThreadAction } from "../feature.ts";
import { withNames } from "../read-message.ts";
import { type InteractionResponse, type MessageBody, messageResponse, privateMessage } from "../render/body.ts";
import { refusals } from "../render/problems.ts";
import { type Interaction, RESPONSE_DEADLINE_MS, textOption } from "./interaction.ts";

const PROBE_MS = 5_000;

/**
 * Sends a message to the interaction's thread, or has the Hub open a thread for it. Its text, attachment, project and
 * worktree come from the command's options, unless `fields` gives them. `threadId` names another thread to send it to.
 */
export async function sendMessage(
  interaction: Interaction,
  env: Env,
  fields: Pick<MessageContent, "kind"> & Partial<MessageContent>,
  threadId?: string,
): Promise<InteractionResponse> {
  const { id, person, reply, channelId, parentId, attached, options } = interaction;
  const text = fields.text ?? interaction.text;
  if (text === "" && !attached) return messageResponse(refusals.emptyPrompt);
  const chosen = await chooseTarget(interaction, env, text);
  if ("refusal" in chosen) return messageResponse(chosen.refusal);
  const placement = {
    parentId,
    target: chosen.target,
    worktree: typeof options.worktree === "boolean" ? options.worktree : undefined,
  };
  const written = { attached, placement, ...fields, id, author: person, text };
  const content = fields.job
    ? written
    : await withNames(settingsOf(env), channelId, { ...written, text: withoutMarkup(text) });
  if (threadId !== undefined && threadId !== channelId) {
    await callThread(env, threadId, (thread) =>
      thread.receiveMessage(threadId, { ...content, receipt: { kind: "post", reply: null } }),
    );
    return messageResponse(privateMessage(`Sent to <#${threadId}>.`));
  }
  const send = (earlier?: CommandReply["earlier"]): Promise<InteractionResponse> =>
    interaction.inThread
      ? callThread(env, channelId, (thread) =>
          thread.receiveMessage(channelId, { ...content, receipt: { kind: "post", reply: { ...reply, earlier } } }),
        )
      : // The thread takes two calls to Discord to open, so the callback has long ended when its link is written.
        callHub(env, Openings<InteractionResponse>).open({
          firstMessage: content,
          channelId,
          reply: { ...reply, earlier, awaitsCallback: undefined },
        });
  const response = await send();
  return response.kind === "possible-retry" ? send(await findFateOf(response, reply, env)) : response;
}

/** An interaction's token works only if Discord got its response. If Discord does not say, the message is stored. */
async function findFateOf(
  { id, token }: { readonly id: string; readonly token: string },
  { applicationId, at }: CommandReply,
  env: Env,
): Promise<CommandReply["earlier"]> {
  // The person has not been told of a failure before the deadline.
  if (at - timeOf(id) < RESPONSE_DEADLINE_MS) return "answered";
  const result = await withTimeout(
    callDiscord(settingsOf(env), { kind: "get-reply", reply: { applicationId, token } }),
    PROBE_MS,
  );
  return result?.kind === "refused" && result.code === RESTJSONErrorCodes.UnknownWebhook ? "lost" : "answered";
}

/** `label` is the text that the job's receipt quotes. */
export async function sendJob<Type extends JobType>(
  interaction: Interaction,
  env: Env,
  label: string,
  type: Type,
  input: InputOf<Type>,
): Promise<InteractionResponse> {
  if (!interaction.inThread) return messageResponse(refusals.notAThread);
  const kind = type.waitsForRun ? "queued" : "prompt";
  const isFromButton = interaction.kind !== "command" || undefined;
  return sendMessage(interaction, env, { kind, text: label.trim(), job: createJob(type, input), isFromButton });
}

export async function callerOf({ id, person }: Interaction, env: Env): Promise<Caller> {
  return { id, person, isOwner: await isOwner(env, person.id) };
}

export async function sendAction(interaction: Interaction, env: Env, action: UserAction): Promise<InteractionResponse> {
  const { channelId } = interaction;
  if (!interaction.inThread) return messageResponse(refusals.notAThread);
  const caller = await callerOf(interaction, env);
  return callThread(env, channelId, (thread) => thread.performAction(channelId, caller, action));
}

/**
 * A handler that runs inside the interaction's Thread, as one step, and so can read and change its state. It runs once
 * for each interaction, and only for a person whom the thread's machine admits.
 */
export function inThread(deferral: Deferral, runInThread: ThreadAction): InteractionHandler {
  return {
    deferral,
    runInThread,
    async run(interaction, env) {
      if (!interaction.inThread) return messageResponse(refusals.notAThread);
      const caller = await callerOf(interaction, env);
      return callThread(env, interaction.channelId, (thread) => thread.runHandler(caller, interaction));
    },
  };
}

/** The thread and the machine that a query is about. */
interface QueryScope {
  /** The default is the interaction's own. */
  readonly threadId?: string;
  /** It applies if the thread has no machine. The default is the machine that a new thread would get. */
  readonly target?: Target | null;
}

export async function queryMachine<Type extends QueryType>(
  { person, channelId, parentId }: Interaction,
  env: Env,
  type: Type,
  input: InputOf<Type>,
  { threadId = channelId, target = null }: QueryScope = {},
): Promise<QueryOutcome<ResultOf<Type>>> {
  const request = { ...input, queryName: type.name, threadId };
  const outcome = await callHub(env, Queries).send(request, { authorId: person.id, parentId, target });
  if (outcome.kind === "failed") return outcome;
  const parsed = v.safeParse(type.result, outcome.result);
  return parsed.success
    ? { kind: "ok", result: parsed.output }
    : { kind: "failed", cause: "the machine's answer was not valid." };
}

/** The choices for the option that is being typed. Discord cannot show a failure here, so one gives no choices. */
export async function autocompleteFromMachine(
  interaction: Interaction,
  env: Env,
  type: ChoicesQuery,
  scope?: QueryScope,
): Promise<Choice[]> {
  const { person, focused } = interaction;
  const project = textOption(interaction, "project");
  const target = (project !== "" && (await findTargets(env, person.id, project))[0]) || null;
  const typed = textOption(interaction, focused ?? "");
  const outcome = await queryMachine(interaction, env, type, { typed }, scope ?? { target });
  return outcome.kind === "ok" ? outcome.result : [];
}

/** Typed text only selects among the names that the machines gave: it never becomes a path. */
export const projectOption: APIApplicationCommandOption = {
  type: ApplicationCommandOptionType.String,
  name: "project",
  description: "The project for a new thread. A channel that is not pinned remembers it",
  autocomplete: true,
};

export interface ProjectChoice extends Choice {
  readonly target: Target;
}

/** The projects of the machines that admit the person. */
export async function projectsFor(env: Env, userId: string): Promise<ProjectChoice[]> {
  const machines = await callHub(env, Machines).list();
  return machines
    .filter((machine) => admits(machine, userId))
    .flatMap(({ id: machineId, name, projects }) =>
      projects.map((project) => ({
        name: machines.length > 1 ? `${project} on ${name}` : project,
        value: `${project}@${name}`,
        target: { machineId, project },
      })),
    );
}

export async function autocompleteProjects(interaction: Interaction, env: Env): Promise<Choice[]> {
  return filterChoices(await projectsFor(env, interaction.person.id), textOption(interaction, "project"));
}

/** There are several if more than one machine serves a project of that name. */
async function findTargets(env: Env, userId: string, typed: string): Promise<Target[]> {
  const all = await projectsFor(env, userId);
  const byName = all.filter(({ target }) => target.project?.toLowerCase() === typed.toLowerCase());
  return (byName.length > 0 ? byName : [resolveChoice(all, typed) ?? []].flat()).map(({ target }) => target);
}

/** The project that the option names, if it is given. A refusal gives `text` back. */
export async function chooseTarget(
  interaction: Interaction,
  env: Env,
  text: string,
): Promise<{ readonly target: Target | undefined } | { readonly refusal: MessageBody }> {
  const project = textOption(interaction, "project");
  const [target, ...others] = project === "" ? [] : await findTargets(env, interaction.person.id, project);
  if (others.length > 0) return { refusal: refusals.ambiguousProject(project, text) };
  return project !== "" && !target ? { refusal: refusals.unknownProject(project, text) } : { target };
}

/** The machines that admit the person. */
export async function machinesFor({ person }: Interaction, env: Env): Promise<MachineStatus[]> {
  return (await callHub(env, Machines).list()).filter((machine) => admits(machine, person.id));
}
