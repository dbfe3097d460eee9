/** Ask pi: the picked message is stored, a form asks for the instruction, and the two are sent together. */
import { type Answer, message } from "../answer.ts";
import { callHub } from "../env.ts";
import { type Command, type Handler, send, sendDeferral } from "../interactions/handler.ts";
import type { Interaction } from "../interactions/interaction.ts";
import { askModal } from "../render/modals.ts";
import { notices } from "../render/notices.ts";
import type { Picked } from "../hub/state.ts";

function form({ id }: Interaction): Answer {
  return { kind: "modal", modal: askModal(id) };
}

export const ask: Command = {
  definition: { type: 3, name: "Ask pi" },
  // A form can only be a first answer. If the Hub is slow, the storing ends while the person types.
  deferral: form,
  async run(interaction, env) {
    const { id, picked } = interaction;
    if (!picked || (picked.quote.text.trim() === "" && !picked.attached)) return message(notices.nothingToQuote);
    await callHub(env, (hub) => hub.keepPicked(id, picked));
    return form(interaction);
  },
};

export const askSubmitted: Handler = {
  deferral: sendDeferral,
  async run(interaction, env) {
    const picked = await callHub<Picked | undefined>(env, (hub) => hub.picked(interaction.target));
    if (!picked) return message(notices.quoteExpired(interaction.text));
    return send(interaction, env, { kind: "prompt", quote: picked.quote, attached: picked.attached });
  },
};
