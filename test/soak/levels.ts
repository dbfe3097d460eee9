// Decides whether each measured quantity levels off during the stretch with no restart.
import { median, sum } from "simple-statistics";

/** In a shorter stretch the processes are still warming up, so growth means nothing. */
const SHORTEST_STRETCH_MS = 9 * 60_000;
/** A quantity may rise by this share, or by its own `slack` if that is more. */
const TOLERANCE = 0.1;

/** What is kept on purpose for each message, turn or thread, for days or for good. */
const HISTORY = {
  "session files": /^home\/(sessions|transcripts)$/,
  "snapshots and turns": /^home\/(snapshots|turns)$/,
  "worktrees and branches": /^home\/(worktrees|worktree-state|objects)$|^user\/\w+-app$/,
  "threads' other files": /^home\/(threads|journals|sandboxes|files|moves|forks)$/,
  "backups and files left by moves": /^home\/(backups|left-behind)$/,
  log: /^home\/logs$/,
};
const HUB_HISTORY = /^Hub\/(threads|index|triggers|hook-keys|hook-refusals|sent-messages|children|parents)$/;
const EDGE_FILES = "home/edge";
const isHistory = (key) => Object.values(HISTORY).some((pattern) => pattern.test(key));

const kilobytes = (sizes, isCounted) =>
  sum(Object.entries(sizes).map(([key, bytes]) => (isCounted(key) ? bytes / 1e3 : 0)));
const largest =
  (field, role) =>
  ({ processes }) =>
    Math.max(0, ...processes.filter((each) => each.role === role).map((each) => each[field]));
const countOf =
  (...roles) =>
  ({ processes }) =>
    processes.filter(({ role }) => roles.includes(role)).length;

const titleOf = (role) => (role === "session" ? "the largest session" : role);

/** A gauge without `slack` is expected to grow, and is only reported. */
function gaugesOf(machine, roles) {
  return [
    ...roles.map((role) => ({ name: `memory of ${titleOf(role)}, MB`, slack: 5, read: largest("megabytes", role) })),
    ...roles.map((role) => ({ name: `descriptors of ${titleOf(role)}`, slack: 6, read: largest("descriptors", role) })),
    { name: "processes outside sandboxes", slack: 2, read: countOf(...roles, "other") },
    { name: "processes of sandboxes", slack: 4, read: countOf("sandbox") },
    { name: "processes that lost their parent", slack: 0, read: countOf("orphan") },
    { name: "worktrees of no thread", slack: 1, read: ({ unclaimedWorktrees }) => unclaimedWorktrees },
    {
      name: "files other than history, kB",
      slack: 16,
      read: ({ files }) => kilobytes(files, (key) => !isHistory(key) && key !== EDGE_FILES),
    },
    ...Object.entries(HISTORY).map(([name, pattern]) => ({
      name: `history, ${name}, kB`,
      read: ({ files }) => kilobytes(files, (key) => pattern.test(key)),
    })),
  ].map(({ name, slack, read }) => ({
    name: `${machine}: ${name}`,
    slack,
    read: ({ machines }) => read(machines[machine]),
  }));
}

const GAUGES = [
  ...gaugesOf("laptop", ["CLI", "workerd", "worker", "session"]),
  ...gaugesOf("desktop", ["CLI", "worker", "session"]),
  {
    name: "edge: rows other than history, kB",
    slack: 16,
    read: ({ edge }) => kilobytes(edge, (key) => /^(Thread|Hub|Gateway)\//.test(key) && !HUB_HISTORY.test(key)),
  },
  { name: "edge: history, the Hub's records, kB", read: ({ edge }) => kilobytes(edge, (key) => HUB_HISTORY.test(key)) },
  {
    name: "edge: files in all, kB",
    read: ({ machines }) => kilobytes(machines.laptop.files, (key) => key === EDGE_FILES),
  },
  {
    name: "edge: files of deleted threads, kB",
    read: ({ edge }) => kilobytes(edge, (key) => key === "deleted threads"),
  },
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
