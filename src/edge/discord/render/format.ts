/** Formats values for a message. Other people's text is escaped, so that it cannot imitate a receipt or break the layout. */
import { clip, clipLine, head, tail } from "../../../protocol/text.ts";
import type { MessageContent } from "../../conversation/message.ts";

/** A bare link is left alone: Discord reads no Markdown inside it, and a backslash would break it. */
const MARKUP = /(https?:\/\/[\w./?=&%#:+~-]+)|[\\*_~`|<[]|(?<=^\s*)[>#-]/gm;

/** Escapes Markdown. The result is at most `limit` long, including the escapes. */
export function escapeText(text: string, limit: number): string {
  const escaped = clip(text, limit).replace(MARKUP, (mark, link?: string) => link ?? `\\${mark}`);
  return clip(escaped, limit);
}

export function escapeLine(text: string, limit: number): string {
  return escapeText(clipLine(text, limit), limit);
}

export function blockQuote(text: string, limit: number): string {
  return clip(`> ${escapeText(text.trim(), limit).replace(/\r\n?|\n/g, "\n> ")}`, limit);
}

/** How much of a message that was not stored is quoted in the refusal. */
export const ECHO_LIMIT = 1_600;

/** Quotes what a person wrote in a refusal, so that they can copy it instead of typing it again. */
export function echo(text: string | undefined): string {
  return text === undefined ? "" : blockQuote(text, ECHO_LIMIT);
}

export function inlineCode(text: string, limit: number): string {
  return `\`${clipLine(text, limit).replaceAll("`", "'")}\``;
}

export function pluralize(count: number, noun: string, plural: string = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

export function formatPerson({ name }: { readonly name: string }): string {
  return `**${escapeLine(name, 64)}**`;
}

export function formatMachine(name: string | null): string {
  return name === null ? "a machine" : `**${escapeLine(name, 64)}**`;
}

export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(1, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Discord ends a code block at any three backticks, wherever they stand, so a zero-width space is put between them. */
export function escapeFences(code: string): string {
  return code.replace(/``(?=`)/g, "``\u200b");
}

/** The code is cut if escaping has made it longer than `limit`. */
export function codeBlock(code: string, language: string = "", limit: number = 1_700): string {
  return `\`\`\`${language}\n${clip(escapeFences(code), limit)}\n\`\`\``;
}

/** A phone has little room, so a long path loses its start, which says less than its end. */
export function formatPath(path: string, limit: number = 45): string {
  return inlineCode(path.length > limit ? `…${tail(path, limit - 1)}` : path, limit);
}

/** Control and format characters could disguise a command or a name as a different one. */
export function escapeInvisible(text: string): string {
  return text.replace(/[^\n\t\P{C}]|[\u2028\u2029]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
}

/** `lines` are escaped already, and are the first of `total` items. */
export function formatList(lines: readonly string[], total: number = lines.length): string {
  const more = total > lines.length ? [`and ${total - lines.length} more`] : [];
  return [...lines, ...more].map((line) => `- ${line}`).join("\n");
}

export function formatFiles(paths: readonly string[], total?: number): string {
  return formatList(
    paths.map((path) => formatPath(escapeInvisible(path), 80)),
    total,
  );
}

/** A link from outside is shown only if it cannot end early and continue as Markdown. */
export function formatLink(label: string, url: string): string {
  return /^https?:\/\/[^\s<>()`]{1,400}$/.test(url) ? `[${label}](<${url}>)` : label;
}

export function formatDollars(dollars: number): string {
  return dollars > 0 && dollars < 0.005 ? "<$0.01" : `$${dollars.toFixed(2)}`;
}

export function formatTokens(tokens: number): string {
  const count =
    tokens < 1e3 ? String(tokens) : tokens < 1e6 ? `${(tokens / 1e3).toFixed(1)}k` : `${(tokens / 1e6).toFixed(1)}M`;
  return `${count} tokens`;
}

/** Discord shows it in each reader's own time zone. */
export function formatMoment(time: number): string {
  return `<t:${Math.ceil(time / 1000)}:f>`;
}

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

/**
 * `items` are the first of `total`. If the message is too long, items are left out and counted, because the lines after
 * the list are warnings that must stay.
 */
export function fitList(
  top: readonly string[],
  items: readonly string[],
  total: number,
  foot: readonly string[],
  limit: number,
): string {
  const more = total > items.length ? [`-# and ${total - items.length} more`] : [];
  const text = [...top, ...items, ...more, ...foot].join("\n");
  return text.length <= limit || items.length === 0
    ? clip(text, limit)
    : fitList(top, items.slice(0, -1), total, foot, limit);
}
