/** `/preview` and its buttons. A link appears only in the private response to an interaction, and is never stored. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import * as v from "valibot";
import { isOwner } from "../../../edge/discord/access.ts";
import type { Env } from "../../../edge/discord/env.ts";
import { type Command, defineEdgeFeature } from "../../../edge/discord/feature.ts";
import type { Interaction } from "../../../edge/discord/interactions/interaction.ts";
import { queryMachine } from "../../../edge/discord/interactions/send.ts";
import { type InteractionResponse, messageResponse, privateMessage } from "../../../edge/discord/render/body.ts";
import { escapeLine } from "../../../edge/discord/render/format.ts";
import { refusals } from "../../../edge/discord/render/problems.ts";
import { contract, KNOWN_TUNNELS, type KnownTunnel, queries } from "../contract.ts";
import { buttons, renderNoMatch, renderOpened, renderServersStarted } from "./render.ts";

/** The edge gives up on an interaction after 20 s, and the last two queries need some of that. */
const TUNNEL_WAIT_MS = 15_000;

const HIGHEST_PORT = 65_535;
const portSchema = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(HIGHEST_PORT));

interface Request {
  /** As it was typed, or as a button carries it. */
  readonly port: unknown;
  readonly accept?: KnownTunnel | undefined;
  /** `update` replaces the private reply whose button was pressed. */
  readonly kind: "message" | "update";
}

function failure(what: string, cause: string): InteractionResponse {
  return messageResponse(privateMessage(`⚠ ${what}: ${escapeLine(cause, 400)}`));
}

async function open(interaction: Interaction, env: Env, request: Request): Promise<InteractionResponse> {
  if (!interaction.inThread) return messageResponse(refusals.notAThread);
  const port = request.port === undefined ? null : Number(request.port);
  if (port !== null && !v.is(portSchema, port)) return failure("No preview", "a port is a number from 1 to 65535.");
  // A tunnel takes longer to start than a query may, so the machine holds each query for a moment and is asked again.
  for (let isWaiting = false; ; isWaiting = true) {
    const canWait = Date.now() - interaction.reply.at < TUNNEL_WAIT_MS;
    const input = { port, accept: request.accept ?? null, canWait, isWaiting };
    const outcome = await queryMachine(interaction, env, queries["open-preview"], input);
    if (outcome.kind === "failed") {
      if (outcome.isUnanswered && canWait) continue;
      return failure("No preview", outcome.cause);
    }
    const { result } = outcome;
    if (result.kind === "no-match") return { kind: request.kind, body: renderNoMatch(port, result.servers) };
    if (result.kind === "opened")
      return { kind: request.kind, body: renderOpened(result, await isOwner(env, interaction.person.id)) };
    if (!canWait) return failure("No preview", "the machine's answer was not valid.");
  }
}

const command: Command = {
  definition: {
    name: "preview",
    description: "Get a private link to a server that runs in this thread",
    options: [
      {
        type: ApplicationCommandOptionType.Integer,
        name: "port",
        description: "The server's port, if there are several",
        min_value: 1,
        max_value: HIGHEST_PORT,
      },
    ],
  },
  deferral: "private",
  run: (interaction, env) => open(interaction, env, { port: interaction.options.port, kind: "message" }),
};

export const preview = defineEdgeFeature(contract, {
  commands: [command],
  buttons,
  onButton: {
    // This button is also on a public message, so it must never answer with an update.
    "open-preview": {
      deferral: "private",
      run: (interaction, env) => open(interaction, env, { port: interaction.target, kind: "message" }),
    },
    "retry-tunnel": {
      deferral: "update",
      run: (interaction, env) => open(interaction, env, { port: interaction.target, kind: "update" }),
    },
    "accept-tunnel": {
      isOwnerOnly: true,
      deferral: "update",
      run(interaction, env) {
        const [port, name] = interaction.target.split(":");
        return open(interaction, env, { port, accept: KNOWN_TUNNELS.find((each) => each === name), kind: "update" });
      },
    },
    "end-preview": {
      deferral: "update",
      async run(interaction, env) {
        const outcome = await queryMachine(interaction, env, queries["end-preview"], { previewId: interaction.target });
        if (outcome.kind === "failed") return failure("The preview may still be open", outcome.cause);
        // The second press of a double press replaces this response, so the text must be true for both.
        const text = "✓ The preview has ended, with all of its links. That does not stop its server.";
        return { kind: "update", body: privateMessage(text) };
      },
    },
  },
  events: { "servers-started": (thread, { servers }) => thread.post(renderServersStarted(servers)) },
});
