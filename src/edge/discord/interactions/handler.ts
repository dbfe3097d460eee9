/** The shapes of the handlers for commands, buttons and forms. */
import type { RESTPostAPIApplicationCommandsJSONBody } from "discord-api-types/v10";
import type { Choice } from "../../../protocol/choices.ts";
import type { Env } from "../env.ts";
import type { InteractionResponse } from "../render/response.ts";
import type { Interaction } from "./interaction.ts";

/**
 * What Discord is told if the response is not ready in time. `public` and `private` show "thinking…", and fix who will
 * see the response. `update` shows nothing, and suits a button. A complete response can be given instead.
 */
export type Deferral = "public" | "private" | "update" | InteractionResponse;

export interface InteractionHandler {
  readonly isOwnerOnly?: true;
  /** The form's text may be a credential, so no refusal quotes it. */
  readonly hasSecretText?: true;
  deferral(interaction: Interaction): Deferral;
  run(interaction: Interaction, env: Env): Promise<InteractionResponse>;
}

export interface Command extends InteractionHandler {
  /** What is registered with Discord. */
  readonly definition: RESTPostAPIApplicationCommandsJSONBody;
  /** Discord also submits values that were not among these choices, so `run` has to check every value. */
  autocomplete?(interaction: Interaction, env: Env): Promise<Choice[]>;
}

/** In a thread, the response is the message's receipt, which everyone sees. In a channel, it is a private link. */
export function messageDeferral({ inThread }: Interaction): Deferral {
  return inThread ? "public" : "private";
}
