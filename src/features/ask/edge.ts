/** Ask pi, in a message's context menu. It stores that message, and a form asks what pi should do with it. */
import { ApplicationCommandType } from "discord-api-types/v10";
import * as v from "valibot";
import { callHub } from "../../edge/discord/env.ts";
import {
  type Command,
  defineEdgeFeature,
  type InteractionHandler,
  messageDeferral,
} from "../../edge/discord/feature.ts";
import { type Interaction, type PickedMessage, pickedSchema } from "../../edge/discord/interactions/interaction.ts";
import { sendMessage } from "../../edge/discord/interactions/send.ts";
import { type InteractionResponse, messageResponse, privateMessage } from "../../edge/discord/render/body.ts";
import { textModal } from "../../edge/discord/render/controls.ts";
import { echo } from "../../edge/discord/render/format.ts";
import { type HubContext, HubPart } from "../../edge/hub/part.ts";
import { Engine } from "../../edge/runtime/engine.ts";
import { Table } from "../../edge/runtime/ledger.ts";
import { NO_CONTRACT } from "../../protocol/contract.ts";

/** How long a person may take to fill in the Ask pi form. */
const PICKED_KEPT_MS = 24 * 60 * 60_000;

const rowSchema = v.object({ id: v.string(), at: v.number(), picked: pickedSchema });

/** The messages that Ask pi was used on, while the form that asks for the instruction is open. */
class PickedMessages extends HubPart {
  static readonly id = "picked-messages";
  readonly #engine: Engine;
  readonly #rows: Table<v.InferOutput<typeof rowSchema>>;

  constructor({ engine }: HubContext) {
    super();
    this.#engine = engine;
    this.#rows = engine.ledger.table("quotes", rowSchema);
  }

  save(id: string, picked: PickedMessage): void {
    const { now } = this.#engine;
    for (const old of this.#rows.all()) if (now - old.at > PICKED_KEPT_MS) this.#rows.delete(old.id);
    this.#rows.put(id, { id, at: now, picked });
  }

  find(id: string): PickedMessage | undefined {
    return this.#rows.get(id)?.picked;
  }
}

function openForm({ id }: Interaction): InteractionResponse {
  const modal = textModal({ id: `ask:${id}`, title: "Ask pi", label: "What should pi do with this message?" });
  return { kind: "modal", modal };
}

const command: Command = {
  definition: { type: ApplicationCommandType.Message, name: "Ask pi" },
  // A form cannot follow a deferral. If the Hub is slow, the form opens anyway, and the message is stored meanwhile.
  deferral: openForm,
  async run(interaction, env) {
    const { id, picked } = interaction;
    if (!picked || (picked.quote.text.trim() === "" && !picked.attached))
      return messageResponse(privateMessage("That message has no text to quote. Pick one that has."));
    await callHub(env, PickedMessages).save(id, picked);
    return openForm(interaction);
  },
};

const form: InteractionHandler = {
  deferral: messageDeferral,
  async run(interaction, env) {
    const picked = await callHub(env, PickedMessages).find(interaction.target);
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

export const ask = defineEdgeFeature(NO_CONTRACT, {
  commands: [command],
  onForm: { ask: form },
  hubParts: [PickedMessages],
});
