/** The button under a thread's first post, and the private menu of projects that it opens. */
import { callHub, type Env } from "../../../edge/discord/env.ts";
import type { InteractionHandler } from "../../../edge/discord/feature.ts";
import { type Interaction, textOption } from "../../../edge/discord/interactions/interaction.ts";
import { inThread, type ProjectChoice, projectsFor } from "../../../edge/discord/interactions/send.ts";
import { type InteractionResponse, messageResponse, privateMessage } from "../../../edge/discord/render/body.ts";
import { ProjectPlaces } from "./hub.ts";
import { formatProject, renderProjectMenu } from "./render.ts";
import { Restart } from "./restart.ts";

async function listOthers({ channelId, parentId, person }: Interaction, env: Env): Promise<ProjectChoice[]> {
  const [all, own] = await Promise.all([
    projectsFor(env, person.id),
    callHub(env, ProjectPlaces).find(channelId, { authorId: person.id, parentId, target: null }),
  ]);
  return all.filter(({ target }) => target.machineId !== own?.machineId || target.project !== own.project);
}

const checkOffer = inThread("private", (thread) => {
  const obstacle = thread.use(Restart).findObstacle();
  return obstacle === null ? { kind: "nothing" } : messageResponse(privateMessage(obstacle));
});

export const openMenu: InteractionHandler = {
  ...checkOffer,
  async run(interaction, env, features) {
    const [refusal, others] = await Promise.all([
      checkOffer.run(interaction, env, features),
      listOthers(interaction, env),
    ]);
    return refusal.kind === "nothing" ? messageResponse(renderProjectMenu(others, 0)) : refusal;
  },
};

export const turnPage: InteractionHandler = {
  deferral: "update",
  run: async (interaction, env) => ({
    kind: "update",
    body: renderProjectMenu(await listOthers(interaction, env), Math.max(0, Number(interaction.target) || 0)),
  }),
};

/** The chosen project comes in the options `machineId` and `project`. */
const restart = inThread("update", (thread, interaction, caller): InteractionResponse => {
  const obstacle = thread.use(Restart).findObstacle();
  // A second pick must not overwrite the link to the new thread, which the menu's message is about to show.
  if (obstacle !== null) return messageResponse(privateMessage(obstacle));
  const target = { machineId: textOption(interaction, "machineId"), project: textOption(interaction, "project") };
  thread.use(Restart).start(caller, target, interaction.reply);
  return { kind: "update", body: privateMessage(`Opening a thread in ${formatProject(target.project)}…`) };
});

export const pickProject: InteractionHandler = {
  ...restart,
  async run(interaction, env, features) {
    const others = await listOthers(interaction, env);
    const { machineId, project } = others.find(({ value }) => value === interaction.text)?.target ?? {};
    if (machineId && project) return restart.run({ ...interaction, options: { machineId, project } }, env, features);
    const menu = renderProjectMenu(others, 0);
    return { kind: "update", body: { ...menu, content: `That project is no longer served. ${menu.content}` } };
  },
};
