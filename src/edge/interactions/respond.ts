/** Answers an interaction within Discord's 3 s, whatever the objects behind it do. */
import { timeouts } from "../runtime/timeouts.ts";
import { InteractionResponseType } from "discord-interactions";
import { type Answer, message } from "../answer.ts";
import { handlerFor } from "../commands/index.ts";
import type { DiscordRequest } from "../discord/requests.ts";
import { callDiscord } from "../discord/rest.ts";
import { backOff } from "../engine.ts";
import { type Env, settingsOf } from "../env.ts";
import { logFault } from "../host.ts";
import { messageData, TONE_FLAG } from "../render/body.ts";
import { notices } from "../render/notices.ts";
import { isOwner, mayDrive } from "../access/members.ts";
import type { Deferral, Handler } from "./handler.ts";
import type { Interaction } from "./interaction.ts";
import { type Choice, CHOICES_LIMIT } from "../../protocol/choices.ts";

/** Cloudflare ends a request's background work after 30 s. */
const GIVE_UP_AFTER_MS = 20_000;
const LATE_TRIES = 5;

export interface FirstAnswer {
  readonly type: number;
  readonly data?: object;
}

export async function respond(
  interaction: Interaction,
  env: Env,
  waitUntil: (work: Promise<void>) => void,
): Promise<FirstAnswer> {
  const handler = handlerFor(interaction);
  if (interaction.kind === "autocomplete") {
    const choices = await within(choicesOf(interaction, handler, env).catch(logFault), timeouts.deferInteractionMs);
    return firstAnswer({ kind: "choices", choices: choices ?? [] });
  }
  const unconfirmed = message(notices.unconfirmed(interaction.text || undefined));
  const work = answerOf(interaction, handler, env).catch((error: unknown) => {
    logFault(error);
    return unconfirmed;
  });
  const inTime = await within(work, interaction.reply.at + timeouts.deferInteractionMs - Date.now());
  if (inTime) return firstAnswer(inTime);
  const deferral = handler?.deferral(interaction) ?? "private";
  waitUntil(within(work, GIVE_UP_AFTER_MS).then((late) => finishLate(interaction, deferral, late ?? unconfirmed, env)));
  return firstAnswer(deferral);
}

async function answerOf(interaction: Interaction, handler: Handler | undefined, env: Env): Promise<Answer> {
  if (!(await mayDrive(env, interaction.person.id, interaction.roles))) return message(notices.stranger);
  if (handler?.isOwnerOnly && !(await isOwner(env, interaction.person.id))) return message(notices.ownerOnly);
  return handler ? handler.run(interaction, env) : message(notices.unknown);
}

async function choicesOf(interaction: Interaction, handler: Handler | undefined, env: Env): Promise<readonly Choice[]> {
  const { person, roles } = interaction;
  const isAllowed = await (handler?.isOwnerOnly ? isOwner(env, person.id) : mayDrive(env, person.id, roles));
  return isAllowed && handler?.suggest ? handler.suggest(interaction, env) : [];
}

async function within<T>(work: Promise<T>, milliseconds: number): Promise<T | undefined> {
  const { promise: timeout, resolve } = Promise.withResolvers<undefined>();
  const timer = setTimeout(() => resolve(undefined), Math.max(0, milliseconds));
  return Promise.race([work, timeout]).finally(() => clearTimeout(timer));
}

function firstAnswer(answer: Deferral): FirstAnswer {
  if (answer === "update") return { type: InteractionResponseType.DEFERRED_UPDATE_MESSAGE };
  if (typeof answer === "string") {
    const flags = answer === "private" ? TONE_FLAG.private : 0;
    return { type: InteractionResponseType.DEFERRED_CHANNEL_MESSAGE_WITH_SOURCE, data: { flags } };
  }
  switch (answer.kind) {
    case "message":
    case "receipt":
      return { type: InteractionResponseType.CHANNEL_MESSAGE_WITH_SOURCE, data: messageData(answer.body) };
    case "modal":
      return { type: InteractionResponseType.MODAL, data: answer.modal };
    case "choices": {
      const choices = answer.choices.slice(0, CHOICES_LIMIT).map(({ name, value }) => ({ name, value }));
      return { type: InteractionResponseType.APPLICATION_COMMAND_AUTOCOMPLETE_RESULT, data: { choices } };
    }
    case "nothing":
      return firstAnswer("update");
  }
}

/** The calls that put a late answer in the place of its deferral. */
function lateRequests({ reply }: Interaction, deferral: Deferral, answer: Answer): DiscordRequest[] {
  if (typeof deferral !== "string" || (answer.kind !== "message" && answer.kind !== "modal")) return [];
  const body = answer.kind === "modal" ? notices.tooSlowForModal : answer.body;
  const followUp = { kind: "follow-up", reply, body } as const;
  if (deferral === "update") return [followUp];
  // An edit cannot make a public placeholder private.
  if (deferral === "public" && body.tone === "private") return [{ kind: "delete-reply", reply }, followUp];
  return [{ kind: "edit-reply", reply, body }];
}

async function finishLate(interaction: Interaction, deferral: Deferral, answer: Answer, env: Env): Promise<void> {
  for (const request of lateRequests(interaction, deferral, answer)) {
    // The first tries can reach Discord before the deferral does.
    for (let failures = 0; failures < LATE_TRIES; failures++) {
      if ((await callDiscord(settingsOf(env), request)).kind === "ok") break;
      await scheduler.wait(backOff(failures));
    }
  }
}
