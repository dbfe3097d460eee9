/** The response to `/threads`. */
import { clip } from "../../../protocol/text.ts";
import type { ThreadState } from "../../conversation/summary.ts";
import type { ListedThread, ThreadList } from "../../hub/thread-list.ts";
import { CONTENT_LIMIT, type MessageBody } from "./body.ts";
import { escapeLine, formatDollars, inlineCode, pluralize } from "./format.ts";
import { listButtons } from "./list.ts";

const STATES: Readonly<Record<ThreadState, string>> = {
  asking: "asking a question",
  login: "needs a login",
  failed: "failed or stopped short",
  blocked: "blocked: the bot cannot post",
  "pull-request": "pull request needs a fix",
  working: "working",
  waiting: "waiting to start",
  paused: "paused by a usage limit",
  terminal: "in the terminal",
  idle: "idle",
  deleted: "deleted",
};

export function renderThreads(list: ThreadList, search: string): MessageBody {
  const { threads, page, pageCount, total, needingSomeone, spentToday, unindexed } = list;
  const heading = [
    `**${pluralize(total, "thread")}**${search && ` with ${inlineCode(search, 40)}`}`,
    needingSomeone > 0 && `${needingSomeone} ${needingSomeone === 1 ? "needs" : "need"} you`,
    `${formatDollars(spentToday)} today`,
  ];
  const notes = [
    total === 0 &&
      (search ? "Every word must be in a thread's title, project, branch, machine or state" : "Start one with /pi"),
    pageCount > 1 && `Page ${page + 1} of ${pageCount}`,
    unindexed && `Still adding ${pluralize(unindexed, "older thread")}`,
  ];
  const lines = [
    heading.filter(Boolean).join(" · "),
    ...threads.map(entry),
    ...notes.flatMap((note) => (note ? `-# ${note}` : [])),
  ];
  return {
    content: clip(lines.join("\n"), CONTENT_LIMIT),
    pageButtons: listButtons(page, pageCount, (number) => ({ action: "threads", target: `${number}.${search}` })),
    tone: "private",
  };
}

function entry({
  threadId,
  title,
  project,
  machine,
  state,
  spent,
  activeAt,
  isOffline,
  needsSomeone,
}: ListedThread): string {
  const place = [project && escapeLine(project, 24), machine && escapeLine(machine, 20)].filter(Boolean).join(" on ");
  const details = [
    isOffline ? "machine offline" : STATES[state],
    place,
    formatDollars(spent),
    `<t:${Math.floor(activeAt / 1000)}:R>`,
  ];
  return `${needsSomeone ? "🔔 " : ""}**${escapeLine(title, 50) || "Untitled"}** <#${threadId}>\n-# ${details.filter(Boolean).join(" · ")}`;
}
