/** The edge's bundle, and the time from `tiller start` to ready and to its first answer. */
import { basename, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { execaNode } from "execa";
import { buildEdge, PACKAGE_ROOT } from "../../src/cli/edge-bundle.ts";
import { extractRelease } from "../../test/compat/release.ts";
import { interleave, ratioRow, round } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { TILLER } from "../products.ts";
import { Server } from "../harness.ts";

/** Cloudflare's free plan allows a Worker 3 MB once it is compressed. */
export const BUNDLE_LIMIT_BYTES = 3_000_000;
const FIRST_RELEASE = "52bb2e4";
/** Long enough for the previous start's processes to end. */
const SETTLE_MS = 300;

type Timing = Record<"ready" | "answer", number>;

export const starting: Measure = async (harness, scaled) => {
  const bytes = gzipSync((await buildEdge()).script).length;
  const release = extractRelease(FIRST_RELEASE);
  harness.defer(release.remove);
  const start = async (root: string): Promise<(index: number) => Promise<Timing>> => {
    const server = await Server.start(harness);
    const { world, url, gateway } = server.discord;
    const thread = server.newThread();
    const env = {
      ...harness.env,
      DISCORD_BOT_TOKEN: world.botToken,
      DISCORD_API_URL: url,
      TILLER_PORT: "0",
      // The first release has no sandbox, and its threads work in the project's folder.
      TILLER_SANDBOX: "off",
      TILLER_WORKTREE: "off",
      TILLER_HOME: join(harness.root, `home-${basename(root)}`),
    };
    return async (index) => {
      await pause(SETTLE_MS);
      const startedAt = performance.now();
      const program = execaNode(join(root, "bin", "tiller.js"), ["start", harness.folder], { env, extendEnv: false });
      const timing = { ready: NaN, answer: NaN };
      for await (const line of program) {
        if (!line.includes("is ready")) continue;
        timing.ready = performance.now() - startedAt;
        await gateway.connected();
        await server.turn(thread, `message ${index}`);
        timing.answer = performance.now() - startedAt;
        await server.quiet();
        program.kill("SIGINT");
      }
      return timing;
    };
  };
  const contenders = { [TILLER]: await start(PACKAGE_ROOT), [`release ${FIRST_RELEASE}`]: await start(release.root) };
  const series = await interleave(contenders, { warmUp: 2, rounds: scaled(20) });
  return [
    {
      measure: "Edge bundle, compressed",
      result: `${round(bytes / 1024, 0)} KiB`,
      goal: { text: "3 MB", isMet: bytes <= BUNDLE_LIMIT_BYTES },
    },
    ratioRow("`tiller start` to ready", series("ready"), null),
    ratioRow("`tiller start` to the answer to a message sent when it is ready", series("answer"), null),
  ];
};
