import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { PROMPT_LIMIT } from "../../../protocol/fields.ts";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { sendJob } from "../interactions/send.ts";
import { normalMessage } from "../render/body.ts";
import { type JobRenderer, postWithFile } from "../render/job-result.ts";
import { fitMarkdown } from "../render/markdown.ts";

export const command: Command = {
  definition: {
    name: "btw",
    description: "Ask a side question, without steering pi or adding to its history",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "question",
        description: "It is answered from the conversation, with no tools",
        required: true,
        max_length: PROMPT_LIMIT,
      },
    ],
  },
  deferral: messageDeferral,
  run(interaction, env) {
    const question = textOption(interaction, "question");
    return sendJob(interaction, env, `/btw ${question}`, { kind: "btw", question });
  },
};

export const renderer: JobRenderer<"btw"> = {
  status: () => "Answered aside. pi will not remember this",
  post: ({ answer, upload }) =>
    fitMarkdown(answer, 1_640).map((part, index) => postWithFile(normalMessage(part), index === 0 ? upload : null)),
};
