import { withTimeout } from "../../runtime/timers.ts";
import { callGateway, callHub, type Env } from "../env.ts";
import type { Command } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import { queryMachine, sendAction } from "../interactions/send.ts";
import { withWarning } from "../render/body.ts";
import { mismatchWarning, renderMachines } from "../render/machines.ts";
import { type InteractionResponse, messageResponse } from "../render/response.ts";

/** `/status` is for when something is wrong, so it does not wait long for a machine that has gone silent. */
const BRANCH_WAIT_MS = 700;

/** The machine is asked for the branch, which can change without the thread, as when someone switches it in a terminal. */
async function threadStatus(interaction: Interaction, env: Env): Promise<InteractionResponse> {
  const { person, channelId: threadId, parentId } = interaction;
  const query = queryMachine(env, { queryName: "branch", threadId }, { authorId: person.id, parentId, target: null });
  const outcome = await withTimeout(query, BRANCH_WAIT_MS);
  const branch = outcome?.kind === "ok" ? outcome.result.branch : undefined;
  const mismatch = outcome?.kind === "failed" ? outcome.mismatch : undefined;
  return warn(
    await sendAction(interaction, env, { kind: "status", branch }),
    mismatch ? mismatchWarning(mismatch) : null,
  );
}

function warn(response: InteractionResponse, warning: string | null): InteractionResponse {
  return response.kind === "message" ? messageResponse(withWarning(response.body, warning)) : response;
}

export const command: Command = {
  definition: { name: "status", description: "Show what pi is doing, and what it has not read" },
  deferral: () => "private",
  async run(interaction, env) {
    const [response, warning] = await Promise.all([
      interaction.inThread
        ? threadStatus(interaction, env)
        : callHub(env, (hub) => hub.machines()).then((machines) => messageResponse(renderMachines(machines))),
      callGateway(env, (gateway) => gateway.warning()),
    ]);
    return warn(response, warning);
  },
};
