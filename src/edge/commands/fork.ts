import { message } from "../answer.ts";
import { type Command, sendDeferral, sendJob, suggestFromMachine } from "../interactions/handler.ts";
import { PROMPT_LIMIT, textOption } from "../interactions/interaction.ts";
import { notices } from "../render/notices.ts";

export const fork: Command = {
  definition: {
    name: "fork",
    description: "Open a new thread on a copy of this session. A run here goes on",
    options: [
      { type: 3, name: "prompt", description: "The new thread's first message", max_length: PROMPT_LIMIT },
      { type: 3, name: "from", description: "Go back to just before this message", autocomplete: true },
    ],
  },
  deferral: sendDeferral,
  suggest: (interaction, env) => suggestFromMachine(interaction, env, "messages"),
  async run(interaction, env) {
    const { text: prompt, parentId } = interaction;
    if (parentId === null) return message(notices.noThreadsInADm);
    return sendJob(interaction, env, `/fork ${prompt}`, {
      kind: "fork",
      before: textOption(interaction, "from"),
      prompt,
    });
  },
};
