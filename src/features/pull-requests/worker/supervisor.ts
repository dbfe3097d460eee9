/**
 * Polls the pull requests that threads follow, and reports their news. An item counts as seen only once its Thread has
 * stored it, so a machine that was asleep, offline or restarted catches up. With no open pull request there is no timer.
 */
import { mkdirSync, readdirSync, watch } from "node:fs";
import type { Home } from "../../../host/home.ts";
import { readRecord } from "../../../host/workspace-records.ts";
import { createEvent, type InfoEvent } from "../../../protocol/events.ts";
import { describeError } from "../../../protocol/text.ts";
import { defineSupervisorFeature } from "../../../worker/feature-api/supervisor.ts";
import {
  findMergedHead,
  type FollowedPullRequest,
  parsePullRequestUrl,
  readFollowed,
  readNews,
  writeFollowed,
} from "../../github/worker/api.ts";
import { mergedCommits } from "../../worktrees/worker/api.ts";
import { COMMENTS_SENT, contract } from "../contract.ts";

const DEFAULT_POLL_MS = 60_000;
const DAY_MS = 24 * 60 * 60_000;
/** A pull request that has been quiet for a day is polled this many times less often. */
const QUIET_FACTOR = 10;
const FOLLOWED_MS = 28 * DAY_MS;
/** A network that is away for a moment is not worth a message. */
const FAILURES_BEFORE_WARNING = 5;

export const pullRequests = defineSupervisorFeature(contract, {
  start: ({ machine, config, deliver }) =>
    watchPullRequests({ home: machine.home, intervalMs: config.pullRequestPollMs ?? DEFAULT_POLL_MS, deliver }),
  contributions: [mergedCommits.contribute(findMergedHead)],
});

interface WatcherOptions {
  readonly home: Home;
  readonly intervalMs: number;
  /** Resolves to false if the Thread has not stored the events in time. */
  deliver(threadId: string, events: readonly InfoEvent[]): Promise<boolean>;
}

/** Returns a function that stops it. */
function watchPullRequests(options: WatcherOptions): () => void {
  const { home, intervalMs } = options;
  const stopped = new AbortController();
  const failures = new Map<string, number>();
  const polling = new Set<string>();
  let timer: NodeJS.Timeout | undefined;

  function advance(): void {
    clearTimeout(timer);
    const open = stopped.signal.aborted ? [] : listOpen(home);
    for (const [threadId, followed] of open) {
      if (followed.dueAt > Date.now() || polling.has(threadId)) continue;
      polling.add(threadId);
      // If the file cannot be written, as on a full disk, the next tick tries again.
      void Promise.allSettled([poll(threadId, followed)]).then(() => polling.delete(threadId));
    }
    // A timer stands still while the machine sleeps, so the clock is read again at every interval.
    if (open.length > 0) timer = setTimeout(advance, intervalMs / 4);
  }

  async function poll(threadId: string, followed: FollowedPullRequest): Promise<void> {
    const update = await check(options, threadId, followed, stopped.signal).then(
      (found) => (failures.delete(threadId), found),
      async (error: unknown) => {
        failures.set(threadId, (failures.get(threadId) ?? 0) + 1);
        const cause = `The pull request cannot be followed at the moment, and is tried again: ${describeError(error)}`;
        if (failures.get(threadId) === FAILURES_BEFORE_WARNING)
          await options.deliver(threadId, [{ kind: "warning", cause }]);
        return {};
      },
    );
    const latest = readFollowed(home, threadId);
    if (stopped.signal.aborted || latest?.url !== followed.url) return;
    const next = { ...latest, ...update };
    const waitMs = intervalMs * (Date.now() - next.activeAt > DAY_MS ? QUIET_FACTOR : 1);
    // A push or a merge during the poll has asked for another one at once.
    writeFollowed(home, threadId, { ...next, dueAt: latest.activeAt === followed.activeAt ? Date.now() + waitMs : 0 });
  }

  mkdirSync(home.pullRequests, { recursive: true, mode: 0o700 });
  const watcher = watch(home.pullRequests, advance).on("error", () => {});
  advance();
  return () => {
    stopped.abort();
    watcher.close();
    clearTimeout(timer);
  };
}

/** Delivers what is new, and returns the fields to store. */
async function check(
  options: WatcherOptions,
  threadId: string,
  { url, seen, activeAt }: FollowedPullRequest,
  signal: AbortSignal,
): Promise<Partial<FollowedPullRequest>> {
  const { state, head, news } = await readNews(url, new Set(seen), signal);
  if (news.length === 0 && Date.now() - activeAt > FOLLOWED_MS) {
    const cause =
      "The pull request has been quiet for four weeks, and is no longer followed. Open PR under /diff follows it again.";
    return (await options.deliver(threadId, [{ kind: "warning", cause }])) ? { state: "closed" } : {};
  }
  if (news.length === 0) return { state, head };
  const hasWorktree = Boolean(readRecord(options.home, threadId)?.worktree);
  const { number } = parsePullRequestUrl(url);
  const events = news.map(({ key, kind: topic, title, text, link = url, comments = [], isByOutsider }): InfoEvent => {
    if (topic === "warning") return { kind: "warning", cause: title };
    const shown = isByOutsider ? markOutsider(title) : title;
    const item = { key: `${number} ${key}`, topic, title: shown, text, url: link, number, head, hasWorktree };
    const review = { comments: comments.slice(0, COMMENTS_SENT), commentCount: comments.length };
    return createEvent(contract.events["pull-request-news"], { ...item, ...review });
  });
  if (!(await options.deliver(threadId, events))) return {};
  return { state, head, seen: [...seen, ...news.map(({ key }) => key)], activeAt: Date.now() };
}

/** A title begins with its author's login. The thread shows it, and pi gets it as the source of the quoted text. */
function markOutsider(title: string): string {
  return title.replace(" ", " (not a collaborator) ");
}

/** A damaged file affects only its own thread, where the next `/diff` reports it. */
function listOpen(home: Home): [threadId: string, followed: FollowedPullRequest][] {
  return readdirSync(home.pullRequests).flatMap((name): [string, FollowedPullRequest][] => {
    try {
      const [, threadId] = /^(\d+)\.json$/.exec(name) ?? [];
      const followed = threadId && readFollowed(home, threadId);
      return threadId && followed && followed.state === "open" ? [[threadId, followed]] : [];
    } catch {
      return [];
    }
  });
}
