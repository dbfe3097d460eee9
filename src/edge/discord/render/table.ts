/** Discord has no tables. A narrow one is aligned in a code block, and a wider one becomes a record for each row. */
import type { Tokens } from "marked";

/** How many columns of a code block a phone shows without wrapping. */
const PHONE_COLUMNS = 34;
const ALIGNED_ROWS = 25;

/** Returns chunks that should each stay within one message. The last one keeps the table's trailing newlines. */
export function renderTable({ header, rows, raw }: Tokens.Table): string[] {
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
