/** The edge's bundle, and the time from `tiller start` to ready. */
import { basename, join } from "node:path";
import { execaNode } from "execa";
import { buildEdge, PACKAGE_ROOT } from "../../src/cli/edge-bundle.ts";
import { extractRelease } from "../../test/compat/release.ts";
import { interleave, ratioRow, round } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { TILLER } from "../products.ts";
import { Server } from "../harness.ts";

export const BUNDLE_LIMIT_KIB = 320;
const FIRST_RELEASE = "52bb2e4";

export const starting: Measure = async (harness, scaled) => {
  const kib = Buffer.byteLength((await buildEdge()).script) / 1024;
  const { discord } = await Server.start(harness);
  const release = extractRelease(FIRST_RELEASE);
  harness.defer(release.remove);
  const env = {
    ...harness.env,
    DISCORD_BOT_TOKEN: discord.world.botToken,
    DISCORD_API_URL: discord.url,
    TILLER_PORT: "0",
  };
  const start = (root: string) => async (): Promise<{ time: number }> => {
    const startedAt = performance.now();
    const program = execaNode(join(root, "bin", "tiller.js"), ["start", harness.folder], {
      env: { ...env, TILLER_HOME: join(harness.root, `home-${basename(root)}`) },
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
  const floor = async (): Promise<{ time: number }> => {
    const startedAt = performance.now();
    const programs = ["edge", "supervisor"].map((part) =>
      execaNode(join(import.meta.dirname, "..", "start-floor.js"), [part], { env, extendEnv: false, ipc: true }),
    );
    await Promise.all(programs.map((program) => program.getOneMessage()));
    const time = performance.now() - startedAt;
    await Promise.all(programs);
    return { time };
  };
  const contenders = { [TILLER]: start(PACKAGE_ROOT), [`release ${FIRST_RELEASE}`]: start(release.root), floor };
  const series = await interleave(contenders, { warmUp: 2, rounds: scaled(20) });
  return [
    {
      measure: "Edge bundle",
      result: `${round(kib, 0)} KiB`,
      goal: { text: `${BUNDLE_LIMIT_KIB} KiB`, isMet: kib <= BUNDLE_LIMIT_KIB },
    },
    ratioRow("`tiller start` to ready", series("time"), 0.6),
  ];
};
