/** The `open` job has no command of its own. `/fork` and `/resume` send it when they are given no prompt. */
import { quietMessage } from "../render/body.ts";
import { blockQuote, pluralize } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";

export const renderer: JobRenderer<"open"> = {
  status: ({ messages }) => `Opened, with ${pluralize(messages, "earlier message")}`,
  post: ({ lastAnswer }) =>
    lastAnswer === "" ? null : { body: quietMessage(`pi last said:\n${blockQuote(lastAnswer, 1_200)}`) },
};
