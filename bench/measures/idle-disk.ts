/** What threads with unmerged work take on the disk once they have been idle for a day, with default settings. */
import { existsSync, globSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { REMOVED } from "../../src/host/paths.ts";
import type { Channel } from "../../src/playground/discord/world.ts";
import { round } from "../figures.ts";
import { git } from "../fixtures.ts";
import { answerTo, runConcurrently, until } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { IMPORT, startNpmProject } from "../npm-project.ts";
import { worktreeOf } from "../products.ts";

const IDLE_MS = 25 * 60 * 60_000;
/** A committed file, an edited one, an untracked one, and an ignored one. */
const WORK = ["committed.txt", "folder-0/file-0.txt", "untracked.txt", "ignored.log"];

/** A file with several names counts once. */
function megabytes(...args: string[]): number {
  return (parseInt(execaSync("du", ["-sk", ...args]).stdout) * 1024) / 1e6;
}

export const idleDisk: Measure = async (harness, scaled) => {
  const { tiller, checkOut } = await startNpmProject(harness, scaled(10_000));
  const { server, home } = tiller;
  const threads = Array.from({ length: scaled(20) }, () => server.newThread());
  let imports = 0;
  harness.script = ({ messages }) => {
    const [text = "", last] = [messages.findLast(({ role }) => role === "user")?.text, messages.at(-1)];
    const work = `echo ${text} | tee ${WORK.join(" ")} && git add ${WORK[0]} && git commit -m Work`;
    if (last?.role === "user") return { tools: [{ name: "bash", args: { command: text === "back" ? IMPORT : work } }] };
    if (last?.text.startsWith("imported")) imports++;
    return { text: answerTo(text) };
  };
  await runConcurrently(threads.length, 2, async (index) => {
    const thread = threads[index] as Channel;
    await server.turn(thread, thread.id);
  });
  await server.quiet(1_000);

  // A record's modification time is its thread's last use, and a worker cleans up when it starts.
  const then = new Date(Date.now() - IDLE_MS);
  for (const file of globSync(join(home.threads, "*.json"))) utimesSync(file, then, then);
  await tiller.restart();
  for (const thread of threads) await until(async () => !existsSync(join(worktreeOf(tiller, thread), "node_modules")));
  await until(async () => globSync([`*${REMOVED}`, "*/node_modules"], { cwd: home.worktrees }).length === 0);
  const ours = megabytes(`--exclude=${home.caches}`, home.root);
  const checkout = join(harness.root, "checkout");
  await checkOut(checkout);
  const theirs = threads.length * megabytes(checkout);

  await server.turn(threads[0] as Channel, "back");
  const isWhole = (thread: Channel): boolean =>
    git(harness.folder, "show", `tiller/${thread.id}:${WORK[0]}`) === `${thread.id}\n` &&
    WORK.map((name) => join(worktreeOf(tiller, thread), name)).every(
      (file) => existsSync(file) && readFileSync(file, "utf8") === `${thread.id}\n`,
    );
  const whole = threads.filter(isWhole).length;
  return [
    {
      measure: `Disk for ${threads.length} threads with unmerged work, idle for a day`,
      result: `${round(ours, 0)} MB against ${round(theirs, 0)} MB, ${round((100 * ours) / theirs)}%; ${whole} have all their work`,
      goal: { text: "20%, and all", isMet: ours <= theirs / 5 && whole === threads.length && imports === 1 },
    },
  ];
};
