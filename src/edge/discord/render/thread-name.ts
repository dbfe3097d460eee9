import { head } from "../../../protocol/text.ts";
import type { MessageContent } from "../../conversation/message.ts";

const NAME_LIMIT = 60;

/** The task's first sentence, without markup, cut at a word. */
export function threadName({ text, attached, quote }: Pick<MessageContent, "text" | "attached" | "quote">): string {
  const words = (source: string): string[] =>
    source
      .replace(/```[^]*?```|<[@#:at][^>\s]*>/g, " ")
      .replace(/https?:\/\/(www\.)?|[`*~|]|^\s*[>#-]+ /gm, "")
      .split(/\n|(?<=[.!?]) /)
      .map((line) => line.replace(/\s+/g, " ").trim())
      .filter((line) => /[\p{L}\p{N}]/u.test(line));
  const sentences =
    [text, attached?.files[0]?.name ?? "", quote?.text ?? ""].map(words).find((found) => found.length > 0) ?? [];
  // "Hi!" is no useful name, so a short sentence is joined with the next one.
  const name = sentences
    .reduce((sofar, next) => (sofar.length < 15 ? `${sofar} ${next}`.trim() : sofar), "")
    .replace(/[.:]$/, "");
  if (name.length <= NAME_LIMIT) return name || "New task";
  return `${head(name, NAME_LIMIT - 1).replace(/(?<=.{30}) \S*$/, "")}…`;
}
