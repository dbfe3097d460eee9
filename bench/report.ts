/** The rows as Markdown tables, and the timed ones as a plot. */
import type { Estimate, Row } from "./figures.ts";
import { round } from "./figures.ts";
import { TILLER } from "./products.ts";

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

const [WIDTH, LEFT, RIGHT, LINE] = [720, 150, 110, 17];

/** For each series, a bar to its p50 and a whisker to its p99. */
export function plot(rows: readonly Row[]): string {
  const timed = rows.flatMap(({ measure, series }) => (series ? [{ measure, series: Object.entries(series) }] : []));
  const longest = Math.max(...timed.flatMap(({ series }) => series.map(([, { p99 }]) => p99.value)));
  const length = (ms: number): number => round(((WIDTH - LEFT - RIGHT) * ms) / longest);
  const shapes = [`<text x="10" y="20">Milliseconds. A bar ends at p50, and its whisker at p99.</text>`];
  let y = 20;
  for (const { measure, series } of timed) {
    shapes.push(`<text x="10" y="${(y += 1.6 * LINE).toFixed(0)}" font-weight="bold">${measure}</text>`);
    for (const [name, { p50, p99 }] of series) {
      y = Math.round(y + LINE);
      const colour = name.startsWith(TILLER) || /^(after|beside)/.test(name) ? "#2563eb" : "#8b93a1";
      shapes.push(
        `<text x="${LEFT - 8}" y="${y}" text-anchor="end">${name}</text>`,
        `<rect x="${LEFT}" y="${y - 10}" width="${length(p50.value)}" height="12" fill="${colour}"/>`,
        `<path d="M${LEFT} ${y - 4}h${length(p99.value)}m0 -4v8" stroke="${colour}"/>`,
        `<text x="${LEFT + length(p99.value) + 6}" y="${y}">${round(p50.value)} / ${round(p99.value)}</text>`,
      );
    }
  }
  const frame = `xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + LINE}" font-family="sans-serif" font-size="12"`;
  return [`<svg ${frame}>`, '<rect width="100%" height="100%" fill="white"/>', ...shapes, "</svg>", ""].join("\n");
}
