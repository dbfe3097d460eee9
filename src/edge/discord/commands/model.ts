import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { autocompleteFromMachine, sendJob } from "../interactions/send.ts";
import { describeModelSettings, type JobRenderer } from "../render/job-result.ts";

export const command: Command = {
  definition: {
    name: "model",
    description: "Change this thread's model",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "name",
        description: "Type any part of its name",
        required: true,
        autocomplete: true,
      },
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, "models"),
  run(interaction, env) {
    const wanted = textOption(interaction, "name");
    return sendJob(interaction, env, `/model ${wanted}`, { kind: "model", wanted });
  },
};

export const renderer: JobRenderer<"model"> = { status: describeModelSettings };
