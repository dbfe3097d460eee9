/** The buttons on progress messages and receipts. */
import { message } from "../answer.ts";
import { actInThread, type Handler } from "../interactions/handler.ts";
import { notices } from "../render/notices.ts";

function onMessage(kind: "interrupt" | "edit" | "discard"): Handler {
  return {
    deferral: () => "update",
    run: (interaction, env) => actInThread(interaction, env, { kind, target: interaction.target }),
  };
}

/** Run, and the form behind Edit: each sends a new message, with a receipt of its own. */
export const resend: Handler = {
  deferral: () => "public",
  async run(interaction, env) {
    const { kind, target, text, reply } = interaction;
    if (kind === "modal" && text === "") return message(notices.emptyPrompt);
    return actInThread(interaction, env, {
      kind: "resend",
      target,
      text: kind === "modal" ? text : null,
      reply,
    });
  },
};

export const buttons = {
  stop: {
    deferral: () => "update",
    run: (interaction, env) => actInThread(interaction, env, { kind: "stop", run: interaction.target }),
  },
  interrupt: onMessage("interrupt"),
  run: resend,
  edit: onMessage("edit"),
  discard: onMessage("discard"),
} satisfies Record<string, Handler>;
