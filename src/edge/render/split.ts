/** Fits Markdown into Discord's messages. A code fence does not carry over, so it is closed and opened again. */
import { pieces } from "../../protocol/text.ts";
import { CONTENT_LIMIT } from "./body.ts";

const FENCE = /^\s*(`{3,10})([^`\s]{0,30})\s*$/;
/** Kept free in every part for a reopened fence with its language, and for a closing one. */
const FENCE_ROOM = 54;

interface Fence {
  readonly ticks: string;
  readonly language: string;
}

export function splitMarkdown(text: string, limit: number = CONTENT_LIMIT): string[] {
  if (text.length <= limit) return text.trim() === "" ? [] : [text];
  const room = limit - FENCE_ROOM;
  const parts: string[] = [];
  let fence: Fence | null = null;
  let opening = "";
  let part = "";
  const finish = (): void => {
    const closing = fence ? `${part.endsWith("\n") ? "" : "\n"}${fence.ticks}` : "";
    if (part.trim() !== "") parts.push(opening + part + closing);
    opening = fence ? `${fence.ticks}${fence.language}\n` : "";
    part = "";
  };
  for (const line of text.split(/(?<=\n)/)) {
    const after = fenceAfter(line, fence);
    const closes = fence !== null && after === null && line.length <= fence.ticks.length + 1;
    for (const piece of line.length <= room ? [line] : words(line, room)) {
      if (part.length + piece.length > room && !closes) finish();
      part += piece;
    }
    fence = after;
  }
  finish();
  return parts;
}

function words(line: string, limit: number): string[] {
  return line.split(/(?<= )/).flatMap((word) => pieces(word, limit));
}

function fenceAfter(line: string, open: Fence | null): Fence | null {
  const [, ticks, language = ""] = FENCE.exec(line) ?? [];
  if (ticks === undefined) return open;
  if (!open) return { ticks, language };
  return language === "" && ticks.length >= open.ticks.length ? null : open;
}
