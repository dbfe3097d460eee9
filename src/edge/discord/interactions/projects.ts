/** The `project` option. Typed text only selects among the names that the machines gave: it never becomes a path. */
import { type APIApplicationCommandOption, ApplicationCommandOptionType } from "discord-api-types/v10";
import { type Choice, filterChoices, resolveChoice } from "../../../protocol/choices.ts";
import { admits, type Target } from "../../conversation/placement.ts";
import { callHub, type Env } from "../env.ts";
import type { MessageBody } from "../render/body.ts";
import { refusals } from "../render/refusals.ts";
import { type Interaction, textOption } from "./interaction.ts";

export const projectOption: APIApplicationCommandOption = {
  type: ApplicationCommandOptionType.String,
  name: "project",
  description: "The project for a new thread. This channel remembers it",
  autocomplete: true,
};

async function projectsFor(env: Env, userId: string): Promise<(Choice & { readonly target: Target })[]> {
  const machines = await callHub(env, (hub) => hub.machines());
  return machines
    .filter((machine) => admits(machine, userId))
    .flatMap(({ id: machineId, name, projects }) =>
      projects.map((project) => ({
        name: machines.length > 1 ? `${project} on ${name}` : project,
        value: `${project}@${name}`,
        target: { machineId, project },
      })),
    );
}

export async function autocompleteProjects(interaction: Interaction, env: Env): Promise<Choice[]> {
  return filterChoices(await projectsFor(env, interaction.person.id), textOption(interaction, "project"));
}

/** There are several if more than one machine serves a project of that name. */
export async function findTargets(env: Env, userId: string, typed: string): Promise<Target[]> {
  const all = await projectsFor(env, userId);
  const byName = all.filter(({ target }) => target.project?.toLowerCase() === typed.toLowerCase());
  return (byName.length > 0 ? byName : [resolveChoice(all, typed) ?? []].flat()).map(({ target }) => target);
}

/** The project that the option names, if it is given. A refusal gives `text` back. */
export async function chooseTarget(
  interaction: Interaction,
  env: Env,
  text: string,
): Promise<{ readonly target: Target | undefined } | { readonly refusal: MessageBody }> {
  const project = textOption(interaction, "project");
  const [target, ...others] = project === "" ? [] : await findTargets(env, interaction.person.id, project);
  if (others.length > 0) return { refusal: refusals.ambiguousProject(project, text) };
  return project !== "" && !target ? { refusal: refusals.unknownProject(project, text) } : { target };
}
