/** Fits a list into a message, or into several pages. */
import { clip } from "../../../protocol/text.ts";
import type { Button } from "./body.ts";

/**
 * `items` are the first of `total`. If the message is too long, items are left out and counted, because the lines after
 * the list are warnings that must stay.
 */
export function fitList(
  head: readonly string[],
  items: readonly string[],
  total: number,
  foot: readonly string[],
  limit: number,
): string {
  const more = total > items.length ? [`-# and ${total - items.length} more`] : [];
  const text = [...head, ...items, ...more, ...foot].join("\n");
  return text.length <= limit || items.length === 0
    ? clip(text, limit)
    : fitList(head, items.slice(0, -1), total, foot, limit);
}

/** A button that leads nowhere is disabled and not left out, so that the others keep their places from page to page. */
export function listButtons(page: number, pageCount: number, buttonTo: (page: number) => Button): Button[] {
  const to = (number: number, label: string): Button => ({
    ...buttonTo(number),
    label,
    ...(number !== page && (number < 0 || number >= pageCount) && { isDisabled: true }),
  });
  return pageCount > 1 ? [to(page - 1, "Back"), to(page, "Refresh"), to(page + 1, "Next")] : [to(page, "Refresh")];
}
