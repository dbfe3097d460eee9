/** Fits a model's Markdown to Discord, which has no tables, few headings, and 2,000 characters to a message. */
import { Lexer, type MarkedToken, type Token, Tokenizer, type Tokens } from "marked";
import { splitText } from "../../../protocol/text.ts";
import { CONTENT_LIMIT } from "./body.ts";
import { escapeFences } from "./format.ts";

const FENCE = "```";
const LANGUAGE = /^[\w+#.-]{1,30}$/;

/** Deep nesting takes the lexer exponential time, and a table takes it rows times columns. Markdown that matches this is split as plain text. */
const TOO_COMPLEX = /^(?:[ \t]*(?:>|(?:[-*+]|\d+[.)])[ \t])){9}|^ {200,}(?:[-*+]|\d+[.)]) |(?:-[ :]*\|[ :]*-*){60}/m;

/** The lexer can scan the rest of the text for each quote, so Markdown with more quotes is split as plain text too. */
const MOST_QUOTES = 200;

/** Discord shows HTML and the definitions of links as ordinary text, so this tokenizer does not recognise them. */
class DiscordTokenizer extends Tokenizer {
  #quotes = 0;

  override blockquote(source: string): Tokens.Blockquote | undefined {
    // A quote that lines without a marker continue is read in several passes, so each run of marked lines counts.
    const [quote = ""] = this.rules.block.blockquote.exec(source) ?? [];
    this.#quotes += quote.match(/(?:^ {0,3}>.*\n?)+/gm)?.length ?? 0;
    if (this.#quotes > MOST_QUOTES) throw new RangeError("There are too many quotes.");
    return super.blockquote(source);
  }

  /** Otherwise a code fence that follows a tag would be part of the HTML. */
  override html(): undefined {
    return undefined;
  }

  /** Otherwise the lexer would drop the second definition of a link's label. */
  override def(): undefined {
    return undefined;
  }
}

/** Returns parts of at most `limit` (100 or more). A split falls between blocks unless one block is itself too long. */
export function fitMarkdown(markdown: string, limit: number = CONTENT_LIMIT): string[] {
  return pack(
    // `Token` also covers the tokens of extensions, and there are none here.
    lex(markdown).flatMap((token) => fitBlock(token as MarkedToken, limit)),
    limit,
  )
    .map((part) => part.replace(/^\n+/, "").trimEnd())
    .filter((part) => part !== "");
}

function lex(markdown: string): Token[] {
  const source = markdown.replace(/\r\n?/g, "\n");
  const plain = [{ type: "text", raw: source, text: source }];
  if (TOO_COMPLEX.test(source)) return plain;
  try {
    // Only blocks are parsed. Discord interprets the markup within a line itself.
    return new Lexer({ gfm: true, tokenizer: new DiscordTokenizer() }).blockTokens(source, []);
  } catch {
    // Text that the lexer gives up on must still be posted.
    return plain;
  }
}

/** Splits a block into chunks that each fit the limit. */
function fitBlock(token: MarkedToken, limit: number): string[] {
  const ending = /\n*$/.exec(token.raw.slice(-2))?.[0] ?? "";
  switch (token.type) {
    case "code":
      return fitCode(token, limit, ending);
    case "table":
      return renderTable(token).flatMap((row) => fitText(row, limit));
    case "heading":
      return fitText(
        `${token.depth <= 3 ? `${"#".repeat(token.depth)} ${token.text}` : `**${token.text}**`}${ending}`,
        limit,
      );
    case "hr":
      return [`⎯⎯⎯⎯⎯⎯${ending}`];
    case "list":
      if (token.raw.length <= limit) return [token.raw];
      return token.items.flatMap((item) => fitItem(item, limit));
    case "blockquote":
      if (token.raw.length <= limit || !token.raw.includes(FENCE)) return fitText(token.raw, limit);
      return [...fitInner(token.tokens, limit), "\n"];
    default:
      return fitText(token.raw, limit);
  }
}

/** An item that must be split loses its indentation, so that code inside it can be fenced anew. */
function fitItem({ raw, tokens }: Tokens.ListItem, limit: number): string[] {
  const whole = raw.endsWith("\n") ? raw : `${raw}\n`;
  if (whole.length <= limit || !raw.includes(FENCE)) return fitText(whole, limit);
  return [/^\s*\S+ ?/.exec(raw)?.[0] ?? "", ...fitInner(tokens, limit), "\n"];
}

function fitInner(tokens: readonly Token[], limit: number): string[] {
  return tokens.flatMap((token) => [
    ...fitBlock(token as MarkedToken, limit),
    token.type === "space" || token.type === "checkbox" || token.raw.endsWith("\n") ? "" : "\n",
  ]);
}

function fitCode({ lang = "", text }: Tokens.Code, limit: number, ending: string): string[] {
  // Discord takes one short word after the fence. Anything else on that line becomes the first line of the code.
  const [first = "", ...rest] = lang.split(" ");
  const language = LANGUAGE.test(first) ? first : "";
  const info = language ? rest.join(" ") : lang;
  const code = escapeFences(info ? `${info}\n${text}` : text);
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

/** How many columns of a code block a phone shows without wrapping. */
const PHONE_COLUMNS = 34;
const ALIGNED_ROWS = 25;

/**
 * A narrow table is aligned in a code block, and a wider one becomes a record for each row. Returns chunks that should
 * each stay within one message. The last one keeps the table's trailing newlines.
 */
function renderTable({ header, rows, raw }: Tokens.Table): string[] {
  const names = header.map(({ text }) => text);
  const body = rows.map((row) => row.map(({ text }) => text));
  // The parser drops cells beyond the header's columns. If any text was lost that way, the table is left as it is.
  const letters = (text: string): number => text.replace(/[\s|:\\-]/g, "").length;
  if (body.length === 0 || letters(raw) !== letters([names, ...body].flat().join(""))) return [raw];
  const chunks = aligned(names, body) ?? records(names, body);
  return chunks.with(-1, (chunks.at(-1) ?? "").replace(/\n$/, /\n*$/.exec(raw.slice(-2))?.[0] ?? ""));
}

function aligned(names: readonly string[], body: readonly (readonly string[])[]): string[] | null {
  const widths = names.map((name, column) => Math.max(name.length, ...body.map((row) => row[column]?.length ?? 0)));
  const line = (cells: readonly string[]): string =>
    cells
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd();
  const rule = line(widths.map((width) => "-".repeat(width)));
  // A code block would show markup literally, and only plain Latin letters are sure to be one column wide.
  const isPlain = [names, ...body].flat().every((cell) => /^[ -~]*$/.test(cell) && !/[`*[]/.test(cell));
  if (!isPlain || rule.length > PHONE_COLUMNS || body.length > ALIGNED_ROWS) return null;
  return [`\`\`\`\n${[line(names), rule, ...body.map(line)].join("\n")}\n\`\`\`\n`];
}

function records(names: readonly string[], body: readonly (readonly string[])[]): string[] {
  const unused = names.filter((name, column) => name !== "" && body.every((row) => !row[column]));
  const field = (cell: string, column: number): string => [names[column], cell].filter(Boolean).join(": ");
  const rows = body.map(([first = "", ...rest]) => {
    const title = first === "" ? [] : [`**${field(first, 0).replaceAll("**", "")}**`];
    return `${[...title, ...rest.flatMap((cell, at) => (cell === "" ? [] : [`- ${field(cell, at + 1)}`]))].join("\n")}\n`;
  });
  return unused.length > 0 ? [...rows, `-# Empty: ${unused.join(", ")}\n`] : rows;
}
