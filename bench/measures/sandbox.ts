/** What the sandbox adds to a command, and to the opening of a session. */
import { execFileSync } from "node:child_process";
import { setTimeout as pause } from "node:timers/promises";
import { differenceRow, interleave, round, type Summary } from "../figures.ts";
import { answerTo } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { type Product, startTiller } from "../products.ts";
import { timeTurn, type Timing } from "./latency.ts";

/** The next spare process loads meanwhile. */
const REST_MS = 2_000;

export const sandbox: Measure = async (harness, scaled) => {
  execFileSync("git", ["init", "--quiet"], { cwd: harness.folder });
  const products = { sandboxed: await startTiller(harness, { sandbox: "on" }), plain: await startTiller(harness) };
  const measure = <Part extends string>(
    contender: (product: Product) => (index: number) => Promise<Record<Part, number>>,
    rounds: number,
  ): Promise<(part: Part) => Record<string, Summary>> =>
    interleave({ sandboxed: contender(products.sandboxed), plain: contender(products.plain) }, { warmUp: 3, rounds });

  const openings = await measure(
    (product) =>
      async (index): Promise<Timing> => {
        await pause(REST_MS);
        const [thread, text] = [product.server.newThread(), `opening ${index}`];
        return timeTurn(harness, product, text, () => product.server.command(thread, "pi", text));
      },
    scaled(15),
  );
  const [inside = NaN, outside = NaN] = Object.values(openings("toModel")).map(({ p50 }) => p50.value);

  // A command is timed from the model's call until its result reaches the model. Only a run's second command counts,
  // because the first waits for a scan of the folder.
  const commands = await measure(({ server }) => {
    const thread = server.newThread();
    return async (index) => {
      const text = `command ${index}`;
      const times: number[] = [];
      harness.script = () =>
        times.push(performance.now()) < 3
          ? { tools: [{ name: "bash", args: { command: "true" } }] }
          : { text: answerTo(text) };
      await server.turn(thread, text);
      await server.quiet(150);
      return { command: (times[2] ?? NaN) - (times[1] ?? NaN) };
    };
  }, scaled(100));
  return [
    differenceRow("A command in the sandbox, against none", commands("command"), { p50: 25 }),
    {
      measure: "First message of a sandboxed thread, against none",
      result: `+${round(inside - outside, 0)} ms p50`,
      goal: null,
      series: openings("toModel"),
    },
  ];
};
