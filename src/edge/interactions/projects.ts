/** The `project` option. What is typed only ever picks among the names that the machines gave. */
import type { APIApplicationCommandOption } from "discord-api-types/v10";
import { callHub, type Env } from "../env.ts";
import { admits, type MachineStatus } from "../hub/state.ts";
import type { Target } from "../thread/state.ts";
import { type Interaction, textOption } from "./interaction.ts";
import { type Choice, filterChoices, resolveChoice } from "../../protocol/choices.ts";

export const projectOption: APIApplicationCommandOption = {
  type: 3,
  name: "project",
  description: "The project for a new thread. This channel remembers it",
  autocomplete: true,
};

async function projectsFor(env: Env, userId: string): Promise<(Choice & { readonly target: Target })[]> {
  const machines = await callHub<MachineStatus[]>(env, (hub) => hub.machines());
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

export async function suggestProjects(interaction: Interaction, env: Env): Promise<Choice[]> {
  return filterChoices(await projectsFor(env, interaction.person.id), textOption(interaction, "project"));
}

/** A name that several machines serve means the first of them, which is a connected one if any is. */
export async function findProject(env: Env, userId: string, typed: string): Promise<Target | undefined> {
  const all = await projectsFor(env, userId);
  return (all.find(({ target }) => target.project?.toLowerCase() === typed.toLowerCase()) ?? resolveChoice(all, typed))
    ?.target;
}
