import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { type Command, type InteractionHandler, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { renderDiff } from "../render/diff.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const command: Command = {
  definition: {
    name: "diff",
    description: "Review what changed, and commit it or open a pull request",
    options: [
      {
        type: ApplicationCommandOptionType.Boolean,
        name: "turn",
        description: "Show only the last turn, not the whole thread",
      },
    ],
  },
  deferral: messageDeferral,
  run: (interaction, env) =>
    interaction.options.turn === true
      ? sendJob(interaction, env, "/diff of the last turn", { kind: "review", turn: "" })
      : sendJob(interaction, env, "/diff", { kind: "diff" }),
};

/** The All changes button, under the diff of one turn. */
export const button: InteractionHandler = {
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "/diff", { kind: "diff" }),
};

export const renderer: JobRenderer<"diff"> = { status: () => "Done", post: (result) => renderDiff(result) };
