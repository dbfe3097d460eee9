import { clipLine } from "../../protocol/text.ts";
import { type Answer, message } from "../answer.ts";
import { callHub, type Env } from "../env.ts";
import { admits, type MachineStatus } from "../hub/state.ts";
import { type Command, send } from "../interactions/handler.ts";
import { type Interaction, PROMPT_LIMIT, textOption } from "../interactions/interaction.ts";
import { notices } from "../render/notices.ts";
import type { Choice } from "../../protocol/choices.ts";

/** A choice's value is the start of the machine's id, a colon, and the session's id. */
const MACHINE_DIGITS = 12;

async function machinesFor({ person }: Interaction, env: Env): Promise<MachineStatus[]> {
  return (await callHub<MachineStatus[]>(env, (hub) => hub.machines())).filter((machine) => admits(machine, person.id));
}

async function sessionsOn(machineId: string, interaction: Interaction, env: Env, typed: string): Promise<Choice[]> {
  const request = { authorId: interaction.person.id, parentId: null, target: { machineId, project: null } };
  return callHub<Choice[]>(env, (hub) => hub.suggest({ queryName: "sessions", threadId: "0", typed }, request));
}

export const resume: Command = {
  definition: {
    name: "resume",
    description: "Open a thread on a copy of a session from pi's terminal",
    options: [
      {
        type: 3,
        name: "session",
        description: "Type any words of its first message",
        required: true,
        autocomplete: true,
      },
      { type: 3, name: "prompt", description: "The new thread's first message", max_length: PROMPT_LIMIT },
    ],
  },
  deferral: () => "private",
  async suggest(interaction, env) {
    const machines = await machinesFor(interaction, env);
    const lists = machines.map(async ({ id, name: machine }) =>
      (await sessionsOn(id, interaction, env, textOption(interaction, "session"))).map(({ name, value }) => ({
        name: machines.length > 1 ? clipLine(`${machine}: ${name}`, 100) : name,
        value: `${id.slice(0, MACHINE_DIGITS)}:${value}`.slice(0, 100),
      })),
    );
    return (await Promise.all(lists)).flat();
  },
  async run(interaction, env): Promise<Answer> {
    const { parentId, text } = interaction;
    if (parentId === null) return message(notices.noThreadsInADm);
    const [start = "", id = ""] = textOption(interaction, "session").split(":");
    const machine = (await machinesFor(interaction, env)).find((each) => each.id.slice(0, MACHINE_DIGITS) === start);
    if (!machine || id === "") return message(notices.pickFromList);
    const [session] = text === "" ? await sessionsOn(machine.id, interaction, env, id) : [];
    return send({ ...interaction, inThread: false, channelId: parentId }, env, {
      kind: "prompt",
      ...(text === "" ? { text: session?.name ?? "A session from the terminal", job: { kind: "open" } } : {}),
      wish: { parentId, target: { machineId: machine.id, project: null }, origin: { kind: "terminal", id } },
    });
  },
};
