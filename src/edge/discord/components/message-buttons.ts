/** The buttons on progress messages, receipts and offers. */
import type { InteractionHandler } from "../interactions/handler.ts";
import { sendAction } from "../interactions/send.ts";
import { refusals } from "../render/refusals.ts";
import { messageResponse } from "../render/response.ts";

function messageAction(kind: "interrupt" | "open-edit-form" | "discard" | "stop-task"): InteractionHandler {
  return {
    deferral: () => "update",
    run: (interaction, env) => sendAction(interaction, env, { kind, messageId: interaction.target }),
  };
}

function groupAction(kind: "run-all" | "discard-all"): InteractionHandler {
  return {
    deferral: () => "update",
    run(interaction, env) {
      const [first = NaN, last = NaN] = interaction.target.split(".").map(Number);
      return sendAction(interaction, env, { kind, first, last });
    },
  };
}

/** Handles the Run button, and the form that Edit opens. Each sends a new message, with a receipt of its own. */
export const resend: InteractionHandler = {
  deferral: () => "public",
  async run(interaction, env) {
    const { kind, target: messageId, text, reply } = interaction;
    if (kind === "modal" && text === "") return messageResponse(refusals.emptyPrompt);
    return sendAction(interaction, env, { kind: "resend", messageId, text: kind === "modal" ? text : null, reply });
  },
};

/** Handles the Edit button under a transcript, and the form that it opens. */
export const transcript: InteractionHandler = {
  deferral: () => "update",
  async run(interaction, env) {
    const { kind, target: messageId, text } = interaction;
    if (kind === "modal" && text === "") return messageResponse(refusals.emptyPrompt);
    return sendAction(interaction, env, { kind: "edit-transcript", messageId, text: kind === "modal" ? text : null });
  },
};

export const messageButtons = {
  transcript,
  stop: {
    deferral: () => "update",
    run: (interaction, env) => sendAction(interaction, env, { kind: "stop", runId: interaction.target }),
  },
  interrupt: messageAction("interrupt"),
  "stop-task": messageAction("stop-task"),
  run: resend,
  edit: messageAction("open-edit-form"),
  discard: messageAction("discard"),
  "go-on": {
    deferral: () => "update",
    run: (interaction, env) => sendAction(interaction, env, { kind: "go-on", offerId: interaction.target }),
  },
  "run-all": groupAction("run-all"),
  "discard-all": groupAction("discard-all"),
  answer: {
    deferral: () => "update",
    run(interaction, env) {
      const [, dialogId = "", editedAt, messageId = ""] = /^(\d+)\.(\d+)\.(.*)$/s.exec(interaction.target) ?? [];
      return sendAction(interaction, env, { kind: "use-as-answer", dialogId, editedAt: Number(editedAt), messageId });
    },
  },
  invoke: {
    deferral: () => "public",
    run: (interaction, env) =>
      sendAction(interaction, env, { kind: "invoke", messageId: interaction.target, reply: interaction.reply }),
  },
} satisfies Record<string, InteractionHandler>;
