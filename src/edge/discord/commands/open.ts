/** The `open` job has no command of its own. `/fork` and `/resume` send it when they are given no prompt. */
import { quietMessage } from "../render/body.ts";
import { pluralize } from "../render/format.ts";
import type { JobRenderer } from "../render/job-result.ts";
import { fitMarkdown } from "../render/markdown.ts";

export const renderer: JobRenderer<"open"> = {
  status: ({ messages }) => `Opened, with ${pluralize(messages, "earlier message")}`,
  post: ({ lastAnswer }) =>
    lastAnswer === "" ? null : { body: quietMessage(`pi last said:\n${fitMarkdown(lastAnswer, 1_900)[0]}`) },
};
