/** `/ps` lists the thread's background processes. Its buttons replace the list with a current one. */
import type { QueryName, QueryResult } from "../../../protocol/queries.ts";
import type { QueryOutcome, QueryRequest } from "../../hub/queries.ts";
import type { Env } from "../env.ts";
import type { Command, InteractionHandler } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import { queryMachine } from "../interactions/send.ts";
import { privateMessage } from "../render/body.ts";
import { escapeLine } from "../render/format.ts";
import { renderProcesses } from "../render/processes.ts";
import { refusals } from "../render/refusals.ts";
import { type InteractionResponse, messageResponse } from "../render/response.ts";

function query<Name extends QueryName>(
  { person, parentId }: Interaction,
  env: Env,
  request: QueryRequest<Name>,
): Promise<QueryOutcome<QueryResult<Name>>> {
  return queryMachine(env, request, { authorId: person.id, parentId, target: null });
}

/** A failure is a message of its own, so that the list keeps its buttons for another try. */
function failure(what: string, cause: string): InteractionResponse {
  return messageResponse(privateMessage(`⚠ ${what}: ${escapeLine(cause, 400)}`));
}

async function list(interaction: Interaction, env: Env): Promise<InteractionResponse> {
  if (!interaction.inThread) return messageResponse(refusals.notAThread);
  const outcome = await query(interaction, env, { queryName: "processes", threadId: interaction.channelId });
  if (outcome.kind === "failed") return failure("Could not list the processes", outcome.cause);
  return { kind: interaction.kind === "button" ? "update" : "message", body: renderProcesses(outcome.result) };
}

export const command: Command = {
  definition: { name: "ps", description: "List this thread's background processes, and stop one" },
  deferral: () => "private",
  run: list,
};

export const buttons = {
  "list-processes": { deferral: () => "update", run: list },
  "stop-process": {
    deferral: () => "update",
    async run(interaction, env) {
      const { channelId: threadId, target: processId } = interaction;
      const outcome = await query(interaction, env, { queryName: "stop-process", threadId, processId });
      if (outcome.kind === "failed") return failure("The process may still be running", outcome.cause);
      const note = outcome.result.wasRunning ? "✓ Stopped." : "That process had already ended.";
      return { kind: "update", body: renderProcesses(outcome.result, note) };
    },
  },
} satisfies Record<string, InteractionHandler>;
