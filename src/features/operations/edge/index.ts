/** The controls of the private reply that shows an operation. */
import { callHub } from "../../../edge/discord/env.ts";
import { defineEdgeFeature, type InteractionHandler } from "../../../edge/discord/feature.ts";
import type { Interaction } from "../../../edge/discord/interactions/interaction.ts";
import { type InteractionResponse, messageResponse } from "../../../edge/discord/render/body.ts";
import { contract, type OperationAction } from "../contract.ts";
import { Operations } from "./hub.ts";
import { answerModal, buttons, renderOperationFailure, renderOperationUnconfirmed } from "./render.ts";

/** The Hub edits the reply when the worker reports. A failure is a message of its own, so the reply keeps its controls. */
function control(toAction: (question: number, text: string) => OperationAction): InteractionHandler {
  return {
    isOwnerOnly: true,
    hasSecretText: true,
    deferral: "update",
    async run({ target, text, reply }, env): Promise<InteractionResponse> {
      const [id = "", question] = target.split(":");
      const outcome = await callHub(env, Operations).continue(id, reply, toAction(Number(question) || 0, text));
      if (outcome.kind === "ok") return { kind: "nothing" };
      return messageResponse(
        outcome.isUnanswered ? renderOperationUnconfirmed(null) : renderOperationFailure(outcome.cause),
      );
    },
  };
}

const answer = control((question, text) => ({ kind: "answer", question, text }));

function openForm({ target, sourceContent }: Interaction): InteractionResponse {
  return { kind: "modal", modal: answerModal(target, sourceContent) };
}

export const operations = defineEdgeFeature(contract, {
  buttons,
  onButton: {
    "operation-cancel": control(() => ({ kind: "cancel" })),
    "operation-write": {
      isOwnerOnly: true,
      deferral: "update",
      run: async (interaction) => openForm(interaction),
    },
  },
  onMenu: { "operation-pick": answer },
  onForm: { "operation-answer": answer },
  machineEvents: {
    operation: (hub, machineId, { operationId, view }) => hub.use(Operations).onView(machineId, operationId, view),
  },
  hubParts: [Operations],
});
