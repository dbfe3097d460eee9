import { withTimeout } from "../../runtime/timers.ts";
import { callGateway, callHub, type Env } from "../env.ts";
import type { Command } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import { queryMachine, sendAction } from "../interactions/send.ts";
import { withWarning } from "../render/body.ts";
import { renderMachines } from "../render/machines.ts";
import { messageResponse } from "../render/response.ts";

/** `/status` is for when something is wrong, so it does not wait long for a machine that has gone silent. */
const BRANCH_WAIT_MS = 700;

/** The branch can change without the thread, as when someone switches it in a terminal. */
async function currentBranch(interaction: Interaction, env: Env): Promise<string | null | undefined> {
  const { person, channelId: threadId, parentId } = interaction;
  const query = queryMachine(env, { queryName: "branch", threadId }, { authorId: person.id, parentId, target: null });
  const outcome = await withTimeout(query, BRANCH_WAIT_MS);
  return outcome?.kind === "ok" ? outcome.result.branch : undefined;
}

export const command: Command = {
  definition: { name: "status", description: "Show what pi is doing, and what it has not read" },
  deferral: () => "private",
  async run(interaction, env) {
    const [response, warning] = await Promise.all([
      interaction.inThread
        ? currentBranch(interaction, env).then((branch) => sendAction(interaction, env, { kind: "status", branch }))
        : callHub(env, (hub) => hub.machines()).then((machines) => messageResponse(renderMachines(machines))),
      callGateway(env, (gateway) => gateway.warning()),
    ]);
    return response.kind === "message" ? messageResponse(withWarning(response.body, warning)) : response;
  },
};
