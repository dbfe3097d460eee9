/** The edge's bundle, and the time from `tiller start` to ready. */
import { join } from "node:path";
import { execa, execaNode } from "execa";
import { buildEdge, PACKAGE_ROOT } from "../../src/cli/edge-bundle.ts";
import { interleave, round } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { TILLER } from "../products.ts";
import { Server } from "../harness.ts";

export const BUNDLE_LIMIT_KIB = 320;

export const starting: Measure = async (harness, scaled) => {
  const kib = Buffer.byteLength((await buildEdge()).script) / 1024;
  const { discord } = await Server.start(harness);
  const env = {
    ...harness.env,
    DISCORD_BOT_TOKEN: discord.world.botToken,
    DISCORD_API_URL: discord.url,
    TILLER_PORT: "0",
  };
  const start = async (): Promise<{ time: number }> => {
    const startedAt = performance.now();
    const program = execaNode(join(PACKAGE_ROOT, "bin", "tiller.js"), ["start", harness.folder], {
      env,
      extendEnv: false,
    });
    let time = NaN;
    for await (const line of program) {
      if (!line.includes("is ready")) continue;
      time = performance.now() - startedAt;
      program.kill("SIGINT");
    }
    return { time };
  };
  const loadPi = async (): Promise<{ time: number }> => {
    const code = 'await import("./scripts/preload.js"); await import("@earendil-works/pi-coding-agent");';
    const options = { cwd: PACKAGE_ROOT, env, extendEnv: false };
    return { time: (await execa(process.execPath, ["--input-type=module", "--eval", code], options)).durationMs };
  };
  const series = await interleave({ [TILLER]: start, pi: loadPi }, { warmUp: 1, rounds: scaled(20) });
  const { [TILLER]: summary, pi } = series("time");
  const [p50, p99] = [summary?.p50.value ?? NaN, summary?.p99.value ?? NaN];
  return [
    {
      measure: "Edge bundle",
      result: `${round(kib, 0)} KiB`,
      goal: { text: `${BUNDLE_LIMIT_KIB} KiB`, isMet: kib <= BUNDLE_LIMIT_KIB },
    },
    {
      measure: "`tiller start` to ready",
      result: `${round(p50 / 1000, 2)} s p50, ${round(p99 / 1000, 2)} s p99`,
      goal: { text: "3 s", isMet: p50 <= 3_000 },
      data: { ...summary },
    },
    {
      measure: "Loading pi alone",
      result: `${round((pi?.p50.value ?? NaN) / 1000, 2)} s p50`,
      goal: null,
      data: { ...pi },
    },
  ];
};
