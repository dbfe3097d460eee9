/** `/model`, `/thinking` and `/cap`. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { goOn } from "../../edge/conversation/endings.ts";
import { type Command, defineEdgeFeature, messageDeferral } from "../../edge/discord/feature.ts";
import { textOption } from "../../edge/discord/interactions/interaction.ts";
import { autocompleteFromMachine, sendJob } from "../../edge/discord/interactions/send.ts";
import { messageResponse, privateMessage } from "../../edge/discord/render/body.ts";
import { escapeLine, formatDollars } from "../../edge/discord/render/format.ts";
import type { ResultOf } from "../../protocol/contract.ts";
import { coreContract } from "../../protocol/core-contract.ts";
import { contract, jobs, queries } from "./contract.ts";

const modelCommand: Command = {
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
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, coreContract.queries.models),
  run(interaction, env) {
    const wanted = textOption(interaction, "name");
    return sendJob(interaction, env, `/model ${wanted}`, jobs.model, { wanted });
  },
};

const thinkingCommand: Command = {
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
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, queries.thinking),
  run(interaction, env) {
    const wanted = textOption(interaction, "level");
    return sendJob(interaction, env, `/thinking ${wanted}`, jobs.thinking, { wanted });
  },
};

const MAX_DOLLARS = 1_000_000;

const capCommand: Command = {
  definition: {
    name: "cap",
    description: "Set what this thread may spend before it asks",
    options: [
      {
        type: ApplicationCommandOptionType.Number,
        name: "dollars",
        description: "0 for no cap",
        required: true,
        min_value: 0,
        max_value: MAX_DOLLARS,
      },
    ],
  },
  deferral: messageDeferral,
  async run(interaction, env) {
    const dollars = Math.max(0, Number(interaction.options.dollars) || 0);
    if (dollars > MAX_DOLLARS)
      return messageResponse(privateMessage("A cap can be $1,000,000 at most. Use 0 for no cap."));
    return sendJob(interaction, env, `/cap ${dollars}`, jobs.cap, { dollars });
  },
};

/** `/model` and `/thinking` have the same result. */
function describeModelSettings({ model, thinking }: ResultOf<typeof jobs.model>): string {
  return `This thread uses ${escapeLine(model, 100)}, with thinking ${escapeLine(thinking, 20)}`;
}

export const settings = defineEdgeFeature(contract, {
  commands: [modelCommand, thinkingCommand, capCommand],
  jobs: {
    model: {
      status: describeModelSettings,
      // Another model may have no usage limit.
      onResult: (thread) => thread.runs.value.pausedUntil !== null && goOn(thread),
    },
    thinking: { status: describeModelSettings },
    cap: {
      status: ({ cap, spent, isShared }) =>
        `${cap > 0 ? `The cap is ${formatDollars(cap)}` : "There is no cap"}. ${isShared ? "The threads that share it have" : "This thread has"} spent ${formatDollars(spent)}`,
    },
  },
});
