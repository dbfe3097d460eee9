// Decides whether each measured quantity levels off during the stretch with no restart.
import { median, sum } from "simple-statistics";

/** In a shorter stretch the processes are still warming up, so growth means nothing. */
const SHORTEST_STRETCH_MS = 9 * 60_000;
/** A quantity may rise by this share, or by its own `slack` if that is more. */
const TOLERANCE = 0.1;

/** What is kept on purpose for each message, turn or thread, for days or for good. */
const HISTORY = {
  "session files": /^home\/sessions$/,
  "snapshots and turns": /^home\/(snapshots|turns)$/,
  "worktrees and branches": /^home\/(worktrees|worktree-state|objects)$|^user\/(default|unsandboxed)$/,
  "threads' other files": /^home\/(threads|journals|sandboxes|files)$/,
  log: /^home\/logs$/,
  "the Hub's records": /^Hub\/(threads|index|triggers|hook-keys|hook-refusals|sent-messages)$/,
};
const EDGE_FILES = /^home\/edge$/;
const isHistory = (key) => Object.values(HISTORY).some((pattern) => pattern.test(key));

const kilobytes = (isCounted) => (sample) =>
  sum(Object.entries({ ...sample.files, ...sample.edge }).map(([key, bytes]) => (isCounted(key) ? bytes / 1e3 : 0)));
const largest = (field, role) => (sample) =>
  Math.max(0, ...sample.processes.filter((each) => each.role === role).map((each) => each[field]));
const processes =
  (...roles) =>
  (sample) =>
    sample.processes.filter(({ role }) => roles.includes(role)).length;

const ROLES = ["tiller start", "workerd", "worker", "session"];
const titleOf = (role) => (role === "session" ? "the largest session" : role);

/** A gauge without `slack` is expected to grow, and is only reported. */
const GAUGES = [
  ...ROLES.map((role) => ({ name: `Memory of ${titleOf(role)}, MB`, slack: 5, read: largest("megabytes", role) })),
  ...ROLES.map((role) => ({ name: `Descriptors of ${titleOf(role)}`, slack: 6, read: largest("descriptors", role) })),
  { name: "Processes outside sandboxes", slack: 2, read: processes(...ROLES, "other") },
  { name: "Processes of sandboxes", slack: 4, read: processes("sandbox") },
  { name: "Processes that lost their parent", slack: 0, read: processes("orphan") },
  {
    name: "Files other than history, kB",
    slack: 16,
    read: kilobytes((key) => /^(home|user)\//.test(key) && !isHistory(key) && !EDGE_FILES.test(key)),
  },
  {
    name: "Edge's rows other than history, kB",
    slack: 16,
    read: kilobytes((key) => /^(Thread|Hub|Gateway)\//.test(key) && !isHistory(key)),
  },
  ...Object.entries(HISTORY).map(([name, pattern]) => ({
    name: `History: ${name}, kB`,
    read: kilobytes((key) => pattern.test(key)),
  })),
  { name: "Edge's files in all, kB", read: kilobytes((key) => EDGE_FILES.test(key)) },
  { name: "Edge's files of deleted threads, kB", read: kilobytes((key) => key === "deleted threads") },
];

/** The first third of the samples is warm-up. The median of the last third is compared with that of the second. */
export function judgeLevels(samples) {
  const isLongEnough = samples.length > 0 && samples.at(-1).at - samples[0].at >= SHORTEST_STRETCH_MS;
  const third = (index) => samples.slice((samples.length * index) / 3, (samples.length * (index + 1)) / 3);
  return GAUGES.map(({ name, slack, read }) => {
    const thirds = [0, 1, 2].map((index) => (samples.length < 3 ? NaN : median(third(index).map(read))));
    if (slack === undefined) return { name, thirds, verdict: "" };
    if (!isLongEnough) return { name, thirds, verdict: "too short to judge" };
    const [, second, last] = thirds;
    return { name, thirds, verdict: last - second > Math.max(slack, second * TOLERANCE) ? "GROWS" : "level" };
  });
}
