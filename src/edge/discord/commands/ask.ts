/** Ask pi, in a message's context menu. It stores that message, and a form asks what pi should do with it. */
import { ApplicationCommandType } from "discord-api-types/v10";
import { callHub } from "../env.ts";
import { type Command, type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import { sendMessage } from "../interactions/send.ts";
import { privateMessage } from "../render/body.ts";
import { echo } from "../render/format.ts";
import { textModal } from "../render/modals.ts";
import { type InteractionResponse, messageResponse } from "../render/response.ts";

function openForm({ id }: Interaction): InteractionResponse {
  const modal = textModal({ id: `ask:${id}`, title: "Ask pi", label: "What should pi do with this message?" });
  return { kind: "modal", modal };
}

export const command: Command = {
  definition: { type: ApplicationCommandType.Message, name: "Ask pi" },
  // A form cannot follow a deferral. If the Hub is slow, the form opens anyway, and the message is stored meanwhile.
  deferral: openForm,
  async run(interaction, env) {
    const { id, picked } = interaction;
    if (!picked || (picked.quote.text.trim() === "" && !picked.attached))
      return messageResponse(privateMessage("That message has no text to quote. Pick one that has."));
    await callHub(env, (hub) => hub.savePicked(id, picked));
    return openForm(interaction);
  },
};

export const form: InteractionHandler = {
  deferral: messageDeferral,
  async run(interaction, env) {
    const picked = await callHub(env, (hub) => hub.findPicked(interaction.target));
    if (picked)
      return sendMessage(
        interaction,
        env,
        { kind: "prompt", quote: picked.quote, attached: picked.attached },
        picked.threadId,
      );
    const refusal = "The message that you picked is no longer kept. Use **Ask pi** on it again.";
    return messageResponse(privateMessage(`${refusal}\n${echo(interaction.text)}`));
  },
};
