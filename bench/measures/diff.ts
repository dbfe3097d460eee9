/** How long `/diff` of a large change takes with default settings, beside `git diff` of the same change. */
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { interleave, ratioRow } from "../figures.ts";
import { createRepository, git, randomLines, writeFiles } from "../fixtures.ts";
import { SPARE_MS } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { startTiller, TILLER, worktreeOf } from "../products.ts";

export const diff: Measure = async (harness, scaled) => {
  const { folder } = harness;
  createRepository(folder, scaled(10_000));
  const tiller = await startTiller(harness);
  const { server } = tiller;
  const thread = server.newThread();
  await server.turn(thread, "hello");
  const clone = join(harness.root, "clone");
  git(folder, "clone", "--quiet", ".", clone);
  for (const root of [worktreeOf(tiller, thread), clone]) {
    writeFiles(root, scaled(1_000), () => randomLines(10));
    writeFileSync(join(root, "package-lock.json"), randomLines(100_000));
    for (let index = 0; index < 5; index++) writeFileSync(join(root, `image-${index}.png`), randomBytes(500_000));
  }
  // Without this, `git diff` would leave out the new files.
  git(clone, "add", "--intent-to-add", ".");
  await server.quiet(SPARE_MS);
  const timed = (work: () => unknown) => async (): Promise<{ time: number }> => {
    const startedAt = performance.now();
    await work();
    const time = performance.now() - startedAt;
    await server.quiet(500);
    return { time };
  };
  const showDiff = (): Promise<unknown> => {
    const earlier = thread.messages.length;
    const isShown = (): boolean => thread.messages.slice(earlier).some(({ content }) => content.includes("File 1 of"));
    return Promise.all([server.shows(isShown), server.command(thread, "diff")]);
  };
  const series = await interleave(
    { [TILLER]: timed(showDiff), "git diff": timed(() => git(clone, "diff")) },
    { warmUp: 1, rounds: scaled(10) },
  );
  return [ratioRow("`/diff` of 1,000 files, binaries and a huge lockfile, to its first page", series("time"), 3)];
};
