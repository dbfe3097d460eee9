/** What a handler can do with an interaction: send a message or a job, perform a user action, or query a machine. */
import { RESTJSONErrorCodes } from "discord-api-types/v10";
import * as v from "valibot";
import type { Choice } from "../../../protocol/choices.ts";
import { type Job, JOBS } from "../../../protocol/jobs.ts";
import { QUERIES, type QueryName, type QueryResult } from "../../../protocol/queries.ts";
import type { UserAction } from "../../conversation/actions.ts";
import type { CommandReply, MessageContent } from "../../conversation/message.ts";
import type { PlacementRequest } from "../../conversation/placement.ts";
import type { QueryOutcome, QueryRequest } from "../../hub/queries.ts";
import { isOwner } from "../access/members.ts";
import { withTimeout } from "../../runtime/timers.ts";
import { withNames } from "../api/names.ts";
import { callDiscord } from "../api/rest.ts";
import { timeOf } from "../api/snowflake.ts";
import { withoutMarkup } from "../api/visible-text.ts";
import { callHub, callThread, type Env, settingsOf } from "../env.ts";
import { privateMessage } from "../render/body.ts";
import { refusals } from "../render/refusals.ts";
import { type InteractionResponse, messageResponse } from "../render/response.ts";
import { type Interaction, RESPONSE_DEADLINE_MS, textOption } from "./interaction.ts";
import { chooseTarget, findTargets } from "./projects.ts";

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
        callHub(env, (hub) =>
          hub.openThread({ firstMessage: content, channelId, reply: { ...reply, earlier, awaitsCallback: undefined } }),
        );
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
export async function sendJob(
  interaction: Interaction,
  env: Env,
  label: string,
  job: Job,
): Promise<InteractionResponse> {
  if (!interaction.inThread) return messageResponse(refusals.notAThread);
  return sendMessage(interaction, env, {
    kind: JOBS[job.kind].waitsForRun ? "queued" : "prompt",
    text: label.trim(),
    job,
  });
}

export async function sendAction(interaction: Interaction, env: Env, action: UserAction): Promise<InteractionResponse> {
  const { id, person, channelId, inThread } = interaction;
  if (!inThread) return messageResponse(refusals.notAThread);
  const caller = { id, person, isOwner: await isOwner(env, person.id) };
  return callThread(env, channelId, (thread) => thread.performAction(channelId, caller, action));
}

/** Asks the thread's machine. If the thread has none, `placement` selects the one that a new thread would get. */
export async function queryMachine<Name extends QueryName>(
  env: Env,
  request: QueryRequest<Name>,
  placement: PlacementRequest,
): Promise<QueryOutcome<QueryResult<Name>>> {
  const outcome = await callHub(env, (hub) => hub.query(request as QueryRequest, placement));
  if (outcome.kind === "failed") return outcome;
  const parsed = v.safeParse(QUERIES[request.queryName].result, outcome.result);
  return parsed.success
    ? { kind: "ok", result: parsed.output }
    : { kind: "failed", cause: "the machine's answer was not valid." };
}

type AutocompleteQuery = { [Name in QueryName]: QueryResult<Name> extends Choice[] ? Name : never }[QueryName];

/** The choices for the option that is being typed. Discord cannot show a failure here, so one gives no choices. */
export async function autocompleteFromMachine(
  interaction: Interaction,
  env: Env,
  queryName: AutocompleteQuery,
): Promise<Choice[]> {
  const { person, channelId: threadId, parentId, focused } = interaction;
  const project = textOption(interaction, "project");
  const target = (project !== "" && (await findTargets(env, person.id, project))[0]) || null;
  const request = { queryName, threadId, typed: textOption(interaction, focused ?? "") };
  const outcome = await queryMachine(env, request, { authorId: person.id, parentId, target });
  return outcome.kind === "ok" ? outcome.result : [];
}
