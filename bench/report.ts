/** The rows as Markdown tables. */
import type { Estimate, Row } from "./figures.ts";
import { round } from "./figures.ts";

function table(lines: readonly (readonly string[])[]): string {
  const [head = [], ...body] = lines;
  const widths = head.map((_, column) => Math.max(...lines.map((cells) => cells[column]?.length ?? 0)));
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(" | ")} |`;
  return [head, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n");
}

export function tables(rows: readonly Row[]): string {
  const spread = ({ value, low, high }: Estimate): string => `${round(value)} (${round(low)}–${round(high)})`;
  const goals = rows.map(({ measure, result, goal }) => [
    measure,
    result,
    goal?.text ?? "",
    goal ? (goal.isMet ? "yes" : "**no**") : "",
  ]);
  const times = rows.flatMap(({ measure, series = {} }) =>
    Object.entries(series).map(([name, { samples, p50, p99 }], at) => [
      at === 0 ? measure : "",
      name,
      spread(p50),
      spread(p99),
      `${samples}`,
    ]),
  );
  const parts = [table([["Measure", "Result", "Goal", "Met"], ...goals])];
  if (times.length > 0) parts.push(table([["Time", "Of", "p50, ms", "p99, ms", "Samples"], ...times]));
  return parts.join("\n\n");
}
