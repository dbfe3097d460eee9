const digits = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

export function formatReport({ counts, levels, cores, problems }) {
  const width = Math.max(...levels.map(({ name }) => name.length));
  const row = (name, cells, verdict) =>
    `${name.padEnd(width)}${cells.map((cell) => cell.padStart(10)).join("")}  ${verdict}`;
  return [
    ...Object.keys(counts)
      .toSorted()
      .map((name) => `${digits(counts[name]).padStart(7)}  ${name}`),
    "",
    row("Medians of the stretch with no restart", ["first", "second", "last"], "third"),
    ...levels.map(({ name, thirds, verdict }) => row(name, thirds.map(digits), verdict)),
    "",
    `In that stretch tiller used ${cores.tiller.toFixed(2)} cores, and the test with its stand-ins ${cores.test.toFixed(2)}.`,
    problems.length === 0 ? "Passed." : `Failed:\n${problems.map((problem) => `- ${problem}`).join("\n")}`,
  ].join("\n");
}
