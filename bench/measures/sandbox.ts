/** What the sandbox adds to pi's tools and to git, in a repository of 10,000 files. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { differenceRow, interleave, round, type Row, type Summary } from "../figures.ts";
import { createRepository, git } from "../fixtures.ts";
import { answerTo } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { IN_PLACE, type Product, startTiller } from "../products.ts";

const CALLS = {
  command: { name: "bash", args: { command: "true" } },
  grep: { name: "grep", args: { pattern: "no such text" } },
  find: { name: "find", args: { pattern: "file-77.txt" } },
  status: { name: "bash", args: { command: "git status" } },
  fetch: { name: "bash", args: { command: "git fetch" } },
};
type Call = keyof typeof CALLS;

export const sandbox: Measure = async (harness, scaled) => {
  const [{ folder, agentDir }, remote] = [harness, join(harness.root, "remote")];
  createRepository(remote, scaled(10_000));
  git(remote, "clone", "--quiet", ".", folder);
  writeFileSync(join(agentDir, "settings.json"), JSON.stringify({ defaultTools: ["bash", "grep", "find"] }));

  // A call is timed from the model's response until its result reaches the model. The first of a run does not count,
  // because it waits for a snapshot of the folder.
  const contender = ({ server }: Product): ((index: number) => Promise<Record<Call, number>>) => {
    const thread = server.newThread();
    return async (index) => {
      const [text, times, calls] = [`round ${index}`, [] as number[], [CALLS.command, ...Object.values(CALLS)]];
      harness.script = ({ messages }) => {
        const result = messages.at(-1)?.text ?? "";
        if (/exited with code|not found|not available/i.test(result)) throw new Error(`A call failed: ${result}`);
        const call = calls[times.push(performance.now()) - 1];
        return call ? { tools: [call] } : { text: answerTo(text) };
      };
      await server.turn(thread, text);
      await server.quiet(500);
      const entries = Object.keys(CALLS).map((name, at) => [name, (times[at + 2] ?? NaN) - (times[at + 1] ?? NaN)]);
      return Object.fromEntries(entries) as Record<Call, number>;
    };
  };
  const series = await interleave(
    {
      "default settings": contender(await startTiller(harness)),
      "a plain clone, no sandbox": contender(await startTiller(harness, IN_PLACE)),
    },
    { warmUp: 3, rounds: scaled(20) },
  );
  return [
    differenceRow("Any command in the sandbox", series("command"), null),
    differenceRow("`grep` in the sandbox", series("grep"), 25),
    differenceRow("`find` in the sandbox", series("find"), 25),
    gitRow("`git status` in the sandbox", series("status")),
    gitRow("`git fetch` with nothing new, in the sandbox", series("fetch")),
  ];
};

function gitRow(measure: string, series: Record<string, Summary>): Row {
  const [ours = NaN, theirs = NaN] = Object.values(series).map(({ p50 }) => p50.value);
  const result = `${round(ours / theirs, 2)}x, ${ours < theirs ? "" : "+"}${round(ours - theirs, 0)} ms`;
  return {
    measure,
    series,
    result,
    goal: { text: "1.5x, or +50 ms", isMet: ours <= Math.max(1.5 * theirs, theirs + 50) },
  };
}
