/** `/project`, and the offer to start a thread again in another project. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { callHub, type Env } from "../../../edge/discord/env.ts";
import { type Command, defineEdgeFeature } from "../../../edge/discord/feature.ts";
import { type Interaction, textOption } from "../../../edge/discord/interactions/interaction.ts";
import { autocompleteProjects, chooseTarget } from "../../../edge/discord/interactions/send.ts";
import { type InteractionResponse, messageResponse, privateMessage } from "../../../edge/discord/render/body.ts";
import { renderNotice } from "../../../edge/discord/render/notices.ts";
import { autocompleteOperation, machineOption, startOperation } from "../../operations/edge/api.ts";
import { contract, queries } from "../contract.ts";
import { type FoundProject, ProjectPlaces } from "./hub.ts";
import { pin, unpin } from "./pins.ts";
import { buttons } from "./render.ts";
import { openMenu, pickProject, turnPage } from "./restart-controls.ts";
import { Restart } from "./restart.ts";

const required = { type: ApplicationCommandOptionType.String, required: true, max_length: 500 } as const;

const projectOption = {
  type: ApplicationCommandOptionType.String,
  name: "project",
  description: "The project (default: this thread's or channel's)",
  autocomplete: true,
} as const;

/** Calls `use` with the project that the option names, or else with that of the thread or the channel. */
async function withProject(
  interaction: Interaction,
  env: Env,
  use: (found: FoundProject) => Promise<InteractionResponse>,
): Promise<InteractionResponse> {
  const { channelId, parentId, person } = interaction;
  const chosen = await chooseTarget(interaction, env, "");
  if ("refusal" in chosen) return messageResponse(chosen.refusal);
  const found = await callHub(env, ProjectPlaces).find(channelId, {
    authorId: person.id,
    parentId,
    target: chosen.target ?? null,
  });
  if (found) return use(found);
  return messageResponse(
    privateMessage(
      "No machine serves a project here. Name one with `project:`, or add a machine with `/machine pair`.",
    ),
  );
}

const command: Command = {
  definition: {
    name: "project",
    description: "Add and remove projects, change their settings, and pin a channel to one",
    options: [
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "add",
        description: "Let pi work in a folder of the machine",
        options: [
          { ...required, name: "folder", description: "A folder under TILLER_PROJECT_ROOT", autocomplete: true },
          machineOption,
        ],
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "clone",
        description: "Clone a repository, and add it",
        options: [
          { ...required, name: "url", description: "Its https or ssh address" },
          {
            type: ApplicationCommandOptionType.String,
            name: "name",
            description: "The folder's name (default: the repository's)",
            max_length: 100,
          },
          machineOption,
        ],
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "remove",
        description: "Take a project off the list. Its files stay",
        options: [{ ...required, name: "name", description: "The project", autocomplete: true }, machineOption],
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "settings",
        description: "See and change its setup, check, variables, base, hosts and spend cap",
        options: [projectOption],
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "pin",
        description: "Have this channel's new threads work in one project",
        options: [projectOption],
      },
      {
        type: ApplicationCommandOptionType.Subcommand,
        name: "unpin",
        description: "Let this channel follow the project that was last named in it",
      },
    ],
  },
  isOwnerOnly: true,
  deferral: "private",
  autocomplete: (interaction, env) =>
    interaction.focused === "project"
      ? autocompleteProjects(interaction, env)
      : autocompleteOperation(
          interaction,
          env,
          queries[interaction.target === "add" ? "addable-folders" : "removable-projects"],
        ),
  run(interaction, env) {
    if (interaction.target === "unpin") return unpin(interaction, env);
    if (interaction.target === "pin") return withProject(interaction, env, (found) => pin(interaction, env, found));
    if (interaction.target === "settings")
      return withProject(interaction, env, ({ project, machineId, machine }) =>
        startOperation(
          interaction,
          env,
          queries["project-settings"],
          { name: project },
          { id: machineId, name: machine },
        ),
      );
    const [folder = "", url = "", name = ""] = ["folder", "url", "name"].map((key) => textOption(interaction, key));
    if (interaction.target === "add") return startOperation(interaction, env, queries["add-project"], { folder });
    if (interaction.target === "clone")
      return startOperation(interaction, env, queries["clone-project"], { url, name });
    return startOperation(interaction, env, queries["remove-project"], { name });
  },
};

export const projects = defineEdgeFeature(contract, {
  commands: [command],
  buttons,
  onButton: { "other-project": openMenu, "other-projects": turnPage },
  onMenu: { "restart-in": pickProject },
  thread: {
    introduce: (thread, notice) => renderNotice(notice).some((body) => thread.use(Restart).offer(body)),
    onSettled: (thread, message) => thread.use(Restart).onSettled(message),
    advance: (thread) => thread.use(Restart).advance(),
  },
  hubParts: [ProjectPlaces],
});
