/** The "Go on without it" button, under a run that the provider refused. */
import type { InteractionHandler } from "../interactions/handler.ts";
import { sendAction } from "../interactions/send.ts";
import { escapeLine } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const button: InteractionHandler = {
  deferral: () => "public",
  run: (interaction, env) =>
    sendAction(interaction, env, { kind: "drop", offerId: interaction.target, reply: interaction.reply }),
};

export const renderer: JobRenderer<"drop"> = {
  status: ({ dropped }) => `pi goes on without ${escapeLine(dropped, 300)}`,
};
