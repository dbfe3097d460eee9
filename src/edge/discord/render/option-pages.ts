/**
 * Divides a select's options into pages. A menu cuts an option off at 100 characters, so a longer one is also written
 * out in the message, and a page holds only as many options as the message has room for.
 */
import { CHOICE_LIMIT, CHOICES_LIMIT } from "../../../protocol/choices.ts";
import type { SelectQuestion } from "../../../protocol/dialogs.ts";
import { clip, head } from "../../../protocol/text.ts";
import type { Menu } from "./body.ts";
import { escapeText } from "./format.ts";

interface OptionPage {
  /** The full texts of the page's long options, as Markdown that follows the title. */
  text: string;
  readonly options: Menu["options"];
}

const CONTINUES = "…\n-# Continued on the next page.";

/** The room is the most text that a page can hold. An option that spans pages is in the menu of the last of them. */
export function optionPages({ options, details }: SelectQuestion, firstRoom: number, laterRoom: number): OptionPage[] {
  let page: OptionPage = { text: "", options: [] };
  const pages = [page];
  const room = (): number => (pages.length === 1 ? firstRoom : laterRoom) - page.text.length;
  const turn = (): void => void pages.push((page = { text: "", options: [] }));

  for (const [index, label] of options.entries()) {
    if (page.options.length === CHOICES_LIMIT) turn();
    let rest = (details?.[index] ?? "").replace(/\s+/g, " ").trim();
    const isLong = rest.length > CHOICE_LIMIT;
    if (isLong) {
      const lead = `\n\n**(${index + 1})** `;
      const fits = (): boolean => lead.length + escaped(rest).length <= room();
      if (!fits() && page.options.length > 0) turn();
      while (!fits()) {
        const piece = longestStart(rest, room() - lead.length - CONTINUES.length);
        page.text += lead + escaped(piece) + CONTINUES;
        rest = `…${rest.slice(piece.length)}`;
        turn();
      }
      page.text += lead + escaped(rest);
    }
    const shown = isLong ? clip(`(${index + 1}) ${label}`, CHOICE_LIMIT) : label.trim() || "(empty)";
    page.options.push({ label: shown, value: String(index) });
  }
  return pages;
}

function escaped(text: string): string {
  return escapeText(text, Infinity);
}

/** A start of `text` that is within `limit` once escaped. It ends between two words if it can. */
function longestStart(text: string, limit: number): string {
  let piece = head(text, limit);
  for (let excess: number; (excess = escaped(piece).length - limit) > 0;)
    piece = head(piece, piece.length - Math.ceil(excess / 2));
  return piece.replace(/(?<=.) \S{0,30}$/, "");
}
