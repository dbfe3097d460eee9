/** What hiding secrets costs: in a large patch, in each preview of a command's output, and in following a project's files. */
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { registerSecrets } from "../../src/worker/secrets/known.ts";
import { hideInPatch } from "../../src/worker/secrets/patch.ts";
import { findSecrets } from "../../src/worker/secrets/redact.ts";
import { ProjectSecrets } from "../../src/worker/secrets/sources.ts";
import { preparePreview } from "../../src/worker/supervisor/outgoing.ts";
import { round, type Row, summarize } from "../figures.ts";
import type { Measure } from "../measure.ts";

const KNOWN_SECRETS = 200;
const PATCH_LENGTH = 10_000_000;
/** pi keeps this much of a command's output. */
const OUTPUT_LENGTH = 50 * 1024;
const CHUNK_LENGTH = 544 * 1024;

/** The median time of `act`, and its mean CPU time, which other work on the machine affects less. */
async function timeRow(measure: string, rounds: number, act: (index: number) => unknown): Promise<Row> {
  await act(0);
  const [times, cpuBefore] = [[] as number[], process.cpuUsage()];
  for (let index = 0; index < rounds; index++) {
    const startedAt = performance.now();
    await act(index);
    times.push(performance.now() - startedAt);
  }
  const { user, system } = process.cpuUsage(cpuBefore);
  const summary = summarize(times);
  const result = `${round(summary.p50.value)} ms, ${round((user + system) / 1000 / rounds)} ms of CPU`;
  return { measure, result, goal: null, series: { "pi-tiller": summary } };
}

export const secrets: Measure = async (harness, scaled) => {
  const values = Array.from({ length: KNOWN_SECRETS }, () => randomBytes(24).toString("base64url"));
  registerSecrets(values.map((value) => ["API_KEY", value]));
  // tiller's own source is real code, which mentions keys and tokens more often than most.
  const source = join(import.meta.dirname, "../../src");
  const code = readdirSync(source, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".ts"))
    .map((path, index) => `${readFileSync(join(source, path), "utf8")}use("${values[index % KNOWN_SECRETS]}");\n`)
    .join("");
  const fill = (text: string): string =>
    `diff --git a/a b/a\n--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n${text.replace(/^/gm, "+").repeat(PATCH_LENGTH / text.length + 1)}`.slice(
      0,
      PATCH_LENGTH,
    );
  const [patch, encoded] = [fill(code), fill(randomBytes(570_000).toString("base64").replace(/.{76}/g, "$&\n"))];

  const preview = (index: number): unknown => {
    const tail = code.slice(index * 1_000, index * 1_000 + OUTPUT_LENGTH);
    const step = { callId: "1", isPath: false, tool: "bash", subject: "cat", state: "running", ms: 0, tail } as const;
    return preparePreview({ steps: [step], total: 1, draft: "", status: "" });
  };

  const folder = join(harness.root, "many-folders");
  for (let index = 0; index < 1_000; index++) mkdirSync(join(folder, `${index % 30}`, `${index}`), { recursive: true });
  // A folder that has just changed is listed again each time.
  await sleep(100);
  const project = { name: "app", folder, worktree: false, approvals: false, approvalMinutes: 0, spendCap: 0 };
  const files = new ProjectSecrets({ project, folder, worktree: null }, join(harness.root, "home"));

  return [
    await timeRow("Hiding secrets in a 10 MB patch of code", scaled(10), () => hideInPatch(patch)),
    await timeRow("The same for 10 MB of base64", scaled(10), () => hideInPatch(encoded)),
    await timeRow("One chunk of the code, for which other threads wait", scaled(30), () =>
      findSecrets(patch.slice(0, CHUNK_LENGTH)),
    ),
    await timeRow("Hiding secrets in one preview of streaming output, 50 KiB", scaled(300), preview),
    await timeRow("Looking for new env files in 1,000 folders", scaled(100), () => files.read(true)),
  ];
};
