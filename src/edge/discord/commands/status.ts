import { callGateway, callHub } from "../env.ts";
import type { Command } from "../interactions/handler.ts";
import { sendAction } from "../interactions/send.ts";
import { withWarning } from "../render/body.ts";
import { renderMachines } from "../render/machines.ts";
import { messageResponse } from "../render/response.ts";

export const command: Command = {
  definition: { name: "status", description: "Show what pi is doing, and what it has not read" },
  deferral: () => "private",
  async run(interaction, env) {
    const [response, warning] = await Promise.all([
      interaction.inThread
        ? sendAction(interaction, env, { kind: "status" })
        : callHub(env, (hub) => hub.machines()).then((machines) => messageResponse(renderMachines(machines))),
      callGateway(env, (gateway) => gateway.warning()),
    ]);
    return response.kind === "message" ? messageResponse(withWarning(response.body, warning)) : response;
  },
};
