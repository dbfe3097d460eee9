import { message } from "../answer.ts";
import { callHub } from "../env.ts";
import type { MachineStatus } from "../hub/state.ts";
import { actInThread, type Command } from "../interactions/handler.ts";
import { renderMachines } from "../render/status.ts";

export const status: Command = {
  definition: { name: "status", description: "Show what pi is doing, and what it has not read" },
  deferral: () => "private",
  async run(interaction, env) {
    if (interaction.inThread) return actInThread(interaction, env, { kind: "status" });
    return message(renderMachines(await callHub<MachineStatus[]>(env, (hub) => hub.machines())));
  },
};
