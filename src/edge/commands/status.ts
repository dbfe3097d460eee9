import { message } from "../answer.ts";
import { callGateway, callHub } from "../env.ts";
import type { MachineStatus } from "../hub/state.ts";
import { actInThread, type Command } from "../interactions/handler.ts";
import { renderMachines } from "../render/machines.ts";
import { withWarning } from "../render/status.ts";

export const status: Command = {
  definition: { name: "status", description: "Show what pi is doing, and what it has not read" },
  deferral: () => "private",
  async run(interaction, env) {
    const [answer, missing] = await Promise.all([
      interaction.inThread
        ? actInThread(interaction, env, { kind: "status" })
        : callHub<MachineStatus[]>(env, (hub) => hub.machines()).then((machines) => message(renderMachines(machines))),
      callGateway(env, (gateway) => gateway.missing()),
    ]);
    return answer.kind === "message" ? message(withWarning(answer.body, missing)) : answer;
  },
};
