/** Shows other people's text as text, so that it cannot pass for a receipt or swallow what follows it. */
import { clip, clipLine } from "../../protocol/text.ts";

/** A bare link is left alone: Discord reads no Markdown inside it, and a backslash would break it. */
const MARKUP = /(https?:\/\/[\w./?=&%#:+~-]+)|[\\*_~`|<[]|(?<=^\s*)[>#-]/gm;

/** At most `limit` long, escapes included. */
export function plain(text: string, limit: number): string {
  const escaped = clip(text, limit).replace(MARKUP, (mark, link?: string) => link ?? `\\${mark}`);
  return clip(escaped, limit);
}

export function plainLine(text: string, limit: number): string {
  return plain(clipLine(text, limit), limit);
}

export function blockQuote(text: string, limit: number): string {
  return clip(`> ${plain(text.trim(), limit).replace(/\r\n?|\n/g, "\n> ")}`, limit);
}

export function inlineCode(text: string, limit: number): string {
  return `\`${clipLine(text, limit).replaceAll("`", "'")}\``;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function machineName(name: string | null): string {
  return name === null ? "a machine" : `**${plainLine(name, 64)}**`;
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(1, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Discord ends a code block at any three backticks, wherever they stand. */
export function unfenced(code: string): string {
  return code.replace(/``(?=`)/g, "``\u200b");
}

export function money(dollars: number): string {
  return dollars > 0 && dollars < 0.005 ? "<$0.01" : `$${dollars.toFixed(2)}`;
}

export function tokenCount(tokens: number): string {
  const count =
    tokens < 1e3 ? String(tokens) : tokens < 1e6 ? `${(tokens / 1e3).toFixed(1)}k` : `${(tokens / 1e6).toFixed(1)}M`;
  return `${count} tokens`;
}
