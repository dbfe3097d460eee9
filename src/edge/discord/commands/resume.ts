/** `/resume` opens a thread on a copy of a session that began in pi's terminal. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { PROMPT_LIMIT } from "../../../protocol/fields.ts";
import { type Choice, CHOICE_LIMIT } from "../../../protocol/choices.ts";
import { clipLine } from "../../../protocol/text.ts";
import { admits } from "../../conversation/placement.ts";
import type { MachineStatus } from "../../hub/machines.ts";
import { callHub, type Env } from "../env.ts";
import type { Command } from "../interactions/handler.ts";
import { type Interaction, textOption } from "../interactions/interaction.ts";
import { queryMachine, sendMessage } from "../interactions/send.ts";
import { privateMessage } from "../render/body.ts";
import { refusals } from "../render/refusals.ts";
import { messageResponse } from "../render/response.ts";

/** A choice's value is this many digits of the machine's id, a colon, and the session's id. */
const MACHINE_DIGITS = 12;
/** The query is about no thread, and no thread has this id. */
const NO_THREAD = "0";

const NOT_FROM_LIST = privateMessage(
  "Pick one from the list that appears as you type. It is empty while the machine is off.",
);

async function machinesFor({ person }: Interaction, env: Env): Promise<MachineStatus[]> {
  return (await callHub(env, (hub) => hub.machines())).filter((machine) => admits(machine, person.id));
}

async function sessionsOn(machineId: string, { person }: Interaction, env: Env, typed: string): Promise<Choice[]> {
  const placement = { authorId: person.id, parentId: null, target: { machineId, project: null } };
  const outcome = await queryMachine(env, { queryName: "sessions", threadId: NO_THREAD, typed }, placement);
  return outcome.kind === "ok" ? outcome.result : [];
}

export const command: Command = {
  definition: {
    name: "resume",
    description: "Open a thread on a copy of a session from pi's terminal",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "session",
        description: "Type any words of its first message",
        required: true,
        autocomplete: true,
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "prompt",
        description: "The new thread's first message",
        max_length: PROMPT_LIMIT,
      },
    ],
  },
  deferral: () => "private",
  async autocomplete(interaction, env) {
    const machines = await machinesFor(interaction, env);
    const lists = machines.map(async ({ id, name: machine }) =>
      (await sessionsOn(id, interaction, env, textOption(interaction, "session"))).map(({ name, value }) => ({
        name: machines.length > 1 ? clipLine(`${machine}: ${name}`, CHOICE_LIMIT) : name,
        value: `${id.slice(0, MACHINE_DIGITS)}:${value}`.slice(0, CHOICE_LIMIT),
      })),
    );
    return (await Promise.all(lists)).flat();
  },
  async run(interaction, env) {
    const { parentId, text } = interaction;
    if (parentId === null) return messageResponse(refusals.noThreadsInDm);
    const [machinePrefix = "", id = ""] = textOption(interaction, "session").split(":");
    const machines = await machinesFor(interaction, env);
    const machine = machines.find((each) => each.id.slice(0, MACHINE_DIGITS) === machinePrefix);
    if (!machine || id === "") return messageResponse(NOT_FROM_LIST);
    const [session] = text === "" ? await sessionsOn(machine.id, interaction, env, id) : [];
    // It always opens a new thread, so inside a thread it acts as if it had been used in the parent channel.
    return sendMessage({ ...interaction, inThread: false, channelId: parentId }, env, {
      kind: "prompt",
      ...(text === "" ? { text: session?.name ?? "A session from the terminal", job: { kind: "open" } } : {}),
      placement: { parentId, target: { machineId: machine.id, project: null }, origin: { kind: "terminal", id } },
    });
  },
};
