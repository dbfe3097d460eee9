/** `/btw`: answers a side question from the conversation. Neither the question nor the answer enters the history. */
import { TEXT_SHOWN } from "../../protocol/jobs.ts";
import { askModel } from "../pi/ask-model.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { sdk } from "../pi/sdk.ts";

const PROMPT =
  "You are given the transcript of a user's conversation with a coding agent, which may still be working, and a side " +
  "question of the user's. Answer the question briefly from the transcript and from what you know. You have no tools: " +
  "do not go on with the agent's task, and say so if the transcript does not have the answer.";

export const handle: JobHandler<"btw"> = async ({ question }, context) => {
  const transcript = sdk.serializeConversation(sdk.convertToLlm(context.session.messages));
  const text = `<transcript>\n${transcript}\n</transcript>\n\nThe side question: ${question}`;
  const answer = await askModel(context, PROMPT, text, context.signal);
  return { answer, upload: answer.length > TEXT_SHOWN ? await context.uploadFile("answer.md", answer) : null };
};
