/** Responds to an interaction within Discord's 3 s, however slow the Durable Objects behind it are. */
import { InteractionResponseType, MessageFlags } from "discord-api-types/v10";
import { type Choice, CHOICES_LIMIT } from "../../protocol/choices.ts";
import { backoffMs, logError } from "../runtime/calls.ts";
import { sleep, timeouts, withTimeout } from "../runtime/timeouts.ts";
import { isOwner, isUserAllowed } from "./access.ts";
import type { DiscordRequest } from "./api/requests.ts";
import { callDiscord } from "./api/rest.ts";
import { type Env, settingsOf } from "./env.ts";
import type { Deferral, InteractionHandler } from "./feature.ts";
import type { Interaction } from "./interactions/interaction.ts";
import { FeatureRegistry } from "./registry.ts";
import { type InteractionResponse, messageResponse, toMessageJson } from "./render/body.ts";
import { refusals } from "./render/problems.ts";

/** Cloudflare ends a request's background work after 30 s. */
const GIVE_UP_AFTER_MS = 20_000;
const LATE_ATTEMPTS = 5;

/** The JSON with which Discord is answered first: the response itself, or a deferral. */
interface InitialResponse {
  readonly type: InteractionResponseType;
  readonly data?: object;
}

export async function respond(
  interaction: Interaction,
  env: Env,
  features: FeatureRegistry,
  waitUntil: (work: Promise<void>) => void,
): Promise<InitialResponse> {
  if (interaction.kind === "autocomplete") {
    const choices = await withTimeout(
      autocomplete(interaction, env, features).catch(logError),
      timeouts.deferInteractionMs,
    );
    return toInitialResponse({ kind: "choices", choices: choices ?? [] });
  }
  const handler = features.handlerFor(interaction);
  const unconfirmed = messageResponse(refusals.unconfirmed((!handler?.hasSecretText && interaction.text) || undefined));
  const work = runHandler(interaction, handler, env, features).catch((error: unknown) => {
    logError(error);
    return unconfirmed;
  });
  const inTime = await withTimeout(work, interaction.reply.at + timeouts.deferInteractionMs - Date.now());
  if (inTime) return toInitialResponse(inTime);
  const declared = handler?.deferral ?? "private";
  const deferral = typeof declared === "function" ? declared(interaction) : declared;
  waitUntil(
    withTimeout(work, GIVE_UP_AFTER_MS).then((late) => sendLate(interaction, deferral, late ?? unconfirmed, env)),
  );
  return toInitialResponse(deferral);
}

async function runHandler(
  interaction: Interaction,
  handler: InteractionHandler | undefined,
  env: Env,
  features: FeatureRegistry,
): Promise<InteractionResponse> {
  const { person, roles } = interaction;
  if (!(await isUserAllowed(env, person.id, roles))) return messageResponse(refusals.notAllowed);
  if (handler?.isOwnerOnly && !(await isOwner(env, person.id))) return messageResponse(refusals.ownerOnly);
  return handler ? handler.run(interaction, env, features) : messageResponse(refusals.unknownCommand);
}

async function autocomplete(interaction: Interaction, env: Env, features: FeatureRegistry): Promise<Choice[]> {
  const { person, roles } = interaction;
  const command = features.commands.get(interaction.name);
  const isAllowed = await (command?.isOwnerOnly ? isOwner(env, person.id) : isUserAllowed(env, person.id, roles));
  return isAllowed && command?.autocomplete ? command.autocomplete(interaction, env) : [];
}

function toInitialResponse(response: Deferral): InitialResponse {
  if (response === "update") return { type: InteractionResponseType.DeferredMessageUpdate };
  if (typeof response === "string") {
    const flags = response === "private" ? MessageFlags.Ephemeral : 0;
    return { type: InteractionResponseType.DeferredChannelMessageWithSource, data: { flags } };
  }
  switch (response.kind) {
    case "message":
    case "receipt":
      return { type: InteractionResponseType.ChannelMessageWithSource, data: toMessageJson(response.body) };
    case "update":
      return {
        type: InteractionResponseType.UpdateMessage,
        data: toMessageJson({ ...response.body, tone: "normal" }),
      };
    case "modal":
      return { type: InteractionResponseType.Modal, data: response.modal };
    case "choices": {
      const choices = response.choices.slice(0, CHOICES_LIMIT).map(({ name, value }) => ({ name, value }));
      return { type: InteractionResponseType.ApplicationCommandAutocompleteResult, data: { choices } };
    }
    case "nothing":
    case "possible-retry":
      return toInitialResponse("update");
  }
}

/** The calls that replace a deferral with the response. A receipt needs none, because the outbox writes it. */
function lateRequests({ reply }: Interaction, deferral: Deferral, response: InteractionResponse): DiscordRequest[] {
  if (response.kind === "update") return [{ kind: "edit-reply", reply, body: response.body }];
  if (typeof deferral !== "string" || (response.kind !== "message" && response.kind !== "modal")) return [];
  const body = response.kind === "modal" ? refusals.tooSlowForModal : response.body;
  const followUp = { kind: "follow-up", reply, body } as const;
  if (deferral === "update") return [followUp];
  // An edit cannot make a public placeholder private.
  if (deferral === "public" && body.tone === "private") return [{ kind: "delete-reply", reply }, followUp];
  return [{ kind: "edit-reply", reply, body }];
}

async function sendLate(
  interaction: Interaction,
  deferral: Deferral,
  response: InteractionResponse,
  env: Env,
): Promise<void> {
  for (const request of lateRequests(interaction, deferral, response)) {
    // The first attempts can reach Discord before the deferral does.
    for (let failures = 0; failures < LATE_ATTEMPTS; failures++) {
      if ((await callDiscord(settingsOf(env), request)).kind === "ok") break;
      await sleep(backoffMs(failures));
    }
  }
}

/** A receipt is a public message, or the deferral of one. */
export function mayBeReceipt({ type, data }: InitialResponse): boolean {
  const { ChannelMessageWithSource: message, DeferredChannelMessageWithSource: deferral } = InteractionResponseType;
  return (
    [message, deferral].some((each: number) => each === type) &&
    !((data as { flags: number }).flags & MessageFlags.Ephemeral)
  );
}
