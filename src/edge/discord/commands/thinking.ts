import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { autocompleteFromMachine, sendJob } from "../interactions/send.ts";
import { describeModelSettings, type JobRenderer } from "../render/job-result.ts";

export const command: Command = {
  definition: {
    name: "thinking",
    description: "Change how much this thread's model thinks",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "level",
        description: "The levels that the model has",
        required: true,
        autocomplete: true,
      },
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, "thinking"),
  run(interaction, env) {
    const wanted = textOption(interaction, "level");
    return sendJob(interaction, env, `/thinking ${wanted}`, { kind: "thinking", wanted });
  },
};

export const renderer: JobRenderer<"thinking"> = { status: describeModelSettings };
