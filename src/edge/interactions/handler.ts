import type { APIApplicationCommandOption, RESTPostAPIApplicationCommandsJSONBody } from "discord-api-types/v10";
import { type Answer, message } from "../answer.ts";
import { callHub, callThread, type Env } from "../env.ts";
import { notices } from "../render/notices.ts";
import type { Act } from "../thread/acts.ts";
import type { Letter } from "../thread/state.ts";
import { type Interaction, PROMPT_LIMIT } from "./interaction.ts";

/** What Discord is told if the answer is not ready in time. It fixes who will see the answer. */
export type Deferral = "public" | "private" | "update" | Answer;

export interface Handler {
  deferral(interaction: Interaction): Deferral;
  run(interaction: Interaction, env: Env): Promise<Answer>;
}

export interface Command extends Handler {
  readonly definition: RESTPostAPIApplicationCommandsJSONBody;
}

export function promptOptions(description: string): APIApplicationCommandOption[] {
  return [
    { type: 3, name: "prompt", description, required: true, max_length: PROMPT_LIMIT },
    { type: 11, name: "attachment", description: "An image or a file for pi" },
  ];
}

export async function actInThread({ id, channelId, inThread }: Interaction, env: Env, act: Act): Promise<Answer> {
  if (!inThread) return message(notices.notAThread);
  return callThread<Answer>(env, channelId, (thread) => thread.act(channelId, id, act));
}

/** In a thread, the answer is the message's receipt. In a channel, a thread is opened for it. */
export function sendDeferral({ inThread }: Interaction): Deferral {
  return inThread ? "public" : "private";
}

export async function send(
  interaction: Interaction,
  env: Env,
  how: Pick<Letter, "kind" | "quote" | "attached">,
): Promise<Answer> {
  const { id, person, text, reply, channelId } = interaction;
  if (text === "" && !interaction.attached) return message(notices.emptyPrompt);
  const letter = { attached: interaction.attached, ...how, id, author: person, text };
  if (interaction.inThread) return actInThread(interaction, env, { kind: "send", letter, reply });
  return callHub<Answer>(env, (hub) => hub.open({ letter, channelId, reply }));
}
