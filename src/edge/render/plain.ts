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
