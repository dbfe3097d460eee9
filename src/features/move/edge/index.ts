/** `/move`, its Cancel button, and the routes by which machines upload and download a move's pieces. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { callHub, type Env, type MachineEnv } from "../../../edge/discord/env.ts";
import { type Command, defineEdgeFeature } from "../../../edge/discord/feature.ts";
import { type Interaction, textOption } from "../../../edge/discord/interactions/interaction.ts";
import { inThread, machinesFor } from "../../../edge/discord/interactions/send.ts";
import { messageResponse, privateMessage } from "../../../edge/discord/render/body.ts";
import { escapeLine, formatMachine } from "../../../edge/discord/render/format.ts";
import { refusals } from "../../../edge/discord/render/problems.ts";
import { Assignments } from "../../../edge/hub/assignments.ts";
import { authenticate } from "../../../edge/routes/machines.ts";
import { type Choice, matchingChoices, resolveChoice } from "../../../protocol/choices.ts";
import { contract, PIECE_BYTES } from "../contract.ts";
import { Handover } from "./handover.ts";
import { Moves } from "./hub.ts";
import { buttons, obstacles } from "./render.ts";

/** `run` has replaced what the person typed with the machine's name, and has added its id. */
const begin = inThread("private", (thread, interaction, caller) => {
  const target = { id: textOption(interaction, "machineId"), name: textOption(interaction, "machine") };
  const refusal = thread.use(Handover).start(caller, target);
  return messageResponse(privateMessage(refusal ?? `Moving this thread to ${formatMachine(target.name)}.`));
});

/** The machines that admit the person, apart from the thread's own. */
async function autocomplete(interaction: Interaction, env: Env): Promise<Choice[]> {
  const [machines, own] = await Promise.all([
    machinesFor(interaction, env),
    callHub(env, Assignments).assignmentOf(interaction.channelId),
  ]);
  const choices = machines
    .filter(({ id }) => own === "revoked" || id !== own?.machineId)
    .map(({ name, connected }) => ({ name: connected ? name : `${name} (offline)`, value: name }));
  return matchingChoices(choices, textOption(interaction, "machine"));
}

const command: Command = {
  ...begin,
  definition: {
    name: "move",
    description: "Move this thread, with its history and files, to another machine",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "machine",
        description: "A machine that serves the same repository",
        required: true,
        autocomplete: true,
      },
    ],
  },
  autocomplete,
  async run(interaction, env, features) {
    if (!interaction.inThread) return messageResponse(refusals.notAThread);
    const machines = (await machinesFor(interaction, env)).map((machine) => ({ ...machine, value: machine.name }));
    const target = resolveChoice(machines, textOption(interaction, "machine").replace(/ \(offline\)$/, ""));
    if (!target) return messageResponse(privateMessage(obstacles.unknownMachine));
    if (!target.connected) return messageResponse(privateMessage(obstacles.offline(target)));
    return begin.run({ ...interaction, options: { machine: target.name, machineId: target.id } }, env, features);
  },
};

const cancel = inThread("update", (thread, { target }) => {
  const handover = thread.use(Handover);
  if (String(handover.value.move?.number) !== target) {
    const machine = formatMachine(thread.assignment.machineName);
    return messageResponse(privateMessage(`That move is over. This thread is on ${machine}.`));
  }
  handover.cancel();
  return { kind: "nothing" };
});

const PIECE_PATH = "/threads/:id{\\d+}/moves/:move{\\d+}/pieces/:index{\\d+}";
const NOT_DUE = { error: "This machine has no such move in progress." };

/** A piece is in base64 both ways, so that the Worker spends no processor time on it. */
const routes = new Hono<MachineEnv>()
  .put(PIECE_PATH, authenticate, bodyLimit({ maxSize: Math.ceil(PIECE_BYTES / 3) * 4 }), async (c) => {
    const [{ id, move, index }, piece] = [c.req.param(), await c.req.text()];
    const isStored = await callHub(c.env, Moves).putPiece(c.var.machineId, id, Number(move), Number(index), piece);
    return isStored ? c.body(null, 204) : c.json(NOT_DUE, 403);
  })
  .get(PIECE_PATH, authenticate, async (c) => {
    const { id, move, index } = c.req.param();
    const piece = await callHub(c.env, Moves).getPiece(c.var.machineId, id, Number(move), Number(index));
    return piece === null ? c.json(NOT_DUE, 403) : c.text(piece);
  });

export const move = defineEdgeFeature(contract, {
  commands: [command],
  buttons,
  onButton: { "cancel-move": cancel },
  routes,
  hubParts: [Moves],
  events: { "move-paused": (thread) => thread.use(Handover).onPaused() },
  machineEvents: { "move-report": (hub, machineId, data) => hub.use(Moves).onReport(machineId, data) },
  thread: {
    findAwaited(thread): string | null {
      const target = thread.use(Handover).value.move?.target;
      return target ? `the move to ${escapeLine(target.name, 64)}` : null;
    },
    onStop: (thread) => thread.use(Handover).cancel(),
    advance: (thread) => thread.use(Handover).advance(),
  },
});
