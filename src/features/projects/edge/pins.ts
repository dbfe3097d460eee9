/** `/project pin` and `/project unpin`. In a thread they act on its channel. */
import { callHub, type Env } from "../../../edge/discord/env.ts";
import type { Interaction } from "../../../edge/discord/interactions/interaction.ts";
import { type InteractionResponse, messageResponse, privateMessage } from "../../../edge/discord/render/body.ts";
import { formatMachine } from "../../../edge/discord/render/format.ts";
import { ChannelProjects } from "../../../edge/hub/channel-projects.ts";
import type { FoundProject } from "./hub.ts";
import { formatProject } from "./render.ts";

const IN_DM = "A DM has no threads, so it cannot be pinned. Use this in a server's channel.";

function reply(text: string): InteractionResponse {
  return messageResponse(privateMessage(text));
}

export async function pin({ parentId }: Interaction, env: Env, found: FoundProject): Promise<InteractionResponse> {
  if (parentId === null) return reply(IN_DM);
  const { machineId, machine, project } = found;
  await callHub(env, ChannelProjects).pin(parentId, { machineId, project });
  return reply(
    `📌 New threads in <#${parentId}> now work in ${formatProject(project)} on ${formatMachine(machine)}, unless they name another project. \`/project unpin\` undoes this.`,
  );
}

export async function unpin({ parentId }: Interaction, env: Env): Promise<InteractionResponse> {
  if (parentId === null) return reply(IN_DM);
  const target = await callHub(env, ChannelProjects).unpin(parentId);
  if (!target) return reply(`<#${parentId}> is not pinned to a project.`);
  return reply(
    `<#${parentId}> is no longer pinned to ${formatProject(target.project ?? "")}. New threads work in the project that was last named there.`,
  );
}
