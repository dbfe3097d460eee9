/** Fits a model's Markdown to Discord, which has no tables, few headings, and 2,000 characters to a message. */
import { splitText } from "../../../protocol/text.ts";
import { readBlocks, type Block, type Container } from "./blocks.ts";
import { CONTENT_LIMIT } from "./body.ts";
import { escapeFences } from "./format.ts";
import { renderTable } from "./table.ts";

const FENCE = "```";
const LANGUAGE = /^[\w+#.-]{1,30}$/;

/** Each level of nesting is read again, and a table takes rows times columns. Markdown that matches this is split as plain text. */
const TOO_COMPLEX = /^(?:[ \t]*(?:>|(?:[-*+]|\d+[.)])[ \t])){9}|^ {200,}(?:[-*+]|\d+[.)]) |(?:-[ :]*\|[ :]*-*){60}/m;

/** Returns parts of at most `limit` (100 or more). A split falls between blocks unless one block is itself too long. */
export function fitMarkdown(markdown: string, limit: number = CONTENT_LIMIT): string[] {
  const source = markdown.replace(/\r\n?/g, "\n");
  const chunks = TOO_COMPLEX.test(source)
    ? fitText(source, limit)
    : readBlocks(source).flatMap((block) => fitBlock(block, limit));
  return pack(chunks, limit)
    .map((part) => part.replace(/^\n+/, "").trimEnd())
    .filter((part) => part !== "");
}

/** Splits a block into chunks that each fit the limit. */
function fitBlock(block: Block, limit: number): string[] {
  const ending = /\n*$/.exec(block.raw.slice(-2))?.[0] ?? "";
  switch (block.type) {
    case "code":
      return fitCode(block, limit, ending);
    case "table":
      return renderTable(block).flatMap((row) => fitText(row, limit));
    case "heading":
      return fitText(
        `${block.depth <= 3 ? `${"#".repeat(block.depth)} ${block.text}` : `**${block.text}**`}${ending}`,
        limit,
      );
    case "rule":
      return [`⎯⎯⎯⎯⎯⎯${ending}`];
    case "list":
      if (block.raw.length <= limit) return [block.raw];
      return block.items.flatMap((item) => fitItem(item, limit));
    case "quote":
      if (block.raw.length <= limit || !block.raw.includes(FENCE)) return fitText(block.raw, limit);
      return [...fitInner(block.content, limit), "\n"];
    default:
      return fitText(block.raw, limit);
  }
}

/** An item that must be split loses its indentation, so that code inside it can be fenced anew. */
function fitItem({ raw, content }: Container, limit: number): string[] {
  const whole = raw.endsWith("\n") ? raw : `${raw}\n`;
  if (whole.length <= limit || !raw.includes(FENCE)) return fitText(whole, limit);
  return [/^\s*\S+ ?/.exec(raw)?.[0] ?? "", ...fitInner(content, limit), "\n"];
}

function fitInner(content: string, limit: number): string[] {
  return readBlocks(content).flatMap((block) => [
    ...fitBlock(block, limit),
    block.type === "space" || block.raw.endsWith("\n") ? "" : "\n",
  ]);
}

function fitCode({ info, text }: Extract<Block, { type: "code" }>, limit: number, ending: string): string[] {
  // Discord takes one short word after the fence. Anything else on that line becomes the first line of the code.
  const [first = "", ...rest] = info.split(" ");
  const language = LANGUAGE.test(first) ? first : "";
  const extra = language ? rest.join(" ") : info;
  const code = escapeFences(extra ? `${extra}\n${text}` : text);
  const room = limit - language.length - 2 * FENCE.length - 4;
  const blocks = pack(fitText(code, room), room).map(
    (chunk) => `${FENCE}${language}\n${chunk.replace(/\n$/, "")}\n${FENCE}`,
  );
  return blocks.map((block, index) => block + (index < blocks.length - 1 ? "\n" : ending));
}

/** Splits text that is too long by lines, then by words, then by characters. */
function fitText(text: string, limit: number, separators: readonly RegExp[] = [/(?<=\n)/, /(?<= )/]): string[] {
  if (text.length <= limit) return [text];
  const [separator, ...finer] = separators;
  return separator ? text.split(separator).flatMap((part) => fitText(part, limit, finer)) : splitText(text, limit);
}

function pack(chunks: readonly string[], limit: number): string[] {
  const parts: string[] = [];
  let part = "";
  for (const chunk of chunks) {
    if (part.length + chunk.length > limit) {
      parts.push(part);
      part = "";
    }
    part += chunk;
  }
  return [...parts, part];
}
