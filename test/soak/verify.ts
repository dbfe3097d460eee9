// Compares what was sent with pi's session files, and those with what the threads show and their worktrees hold.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { withoutEnding } from "../support/basics.ts";
import { compareSequences } from "../support/sequences.ts";
import { isFixRequest, isReport, labelOf } from "./model.ts";
import { workFileOf } from "./project.ts";

const SLOT_MS = 60_000;
/** A slot that is this close to the end may not have run yet. */
const SLOT_SLACK_MS = 10_000;

export async function verifyConversation(conversation, { count, fail }) {
  const { name, thread, acknowledged, unacknowledged, children, failedChecks, history } = conversation;
  const texts = history.flatMap(({ role, text }) => (role === "user" ? text : []));
  const labels = texts.flatMap((text) => labelOf(text) ?? []);
  const countReceipts = () =>
    thread.channel.messages.filter(({ content, reactions }) => /\n-# ✓ Read by pi/.test(content) || reactions.has("✅"))
      .length;
  // The edit of a receipt can follow the answer. If it never comes, that is reported below.
  await thread.until(() => countReceipts() >= labels.length).catch(() => {});

  const compare = (what, expected, actual, optional = []) => {
    for (const [kind, items] of Object.entries(compareSequences(expected, actual)))
      if (items.length > 0) fail(`${name}: ${what} ${kind}: ${items.join(", ")}`);
    const strangers = actual.filter((item) => !expected.includes(item) && !optional.includes(item));
    if (strangers.length > 0) fail(`${name}: ${what} that belong elsewhere: ${strangers.join(", ")}`);
  };
  const read = labels.filter((label) => label !== `${name} tick` && !label.endsWith(" report"));
  compare("messages", acknowledged, read, unacknowledged);
  const reports = texts.filter(isReport);
  compare(
    "reports",
    children.map((child) => `${child.name} report`),
    reports.map(labelOf),
  );
  for (const text of reports) if (!/^Child \d+ has finished/.test(text)) fail(`${name}: ${text}`);
  const fixes = texts.filter(isFixRequest).length;
  if (fixes !== failedChecks) fail(`${name}: ${failedChecks} checks failed, and pi was asked for ${fixes} fixes`);
  if (countReceipts() !== labels.length)
    fail(`${name}: pi read ${labels.length} messages, and ${countReceipts()} receipts say so`);

  const answers = history.filter(({ stopReason }) => stopReason === "stop").map(({ text }) => text);
  compare("answers", answers, thread.shown.filter((content) => content.startsWith("answer ")).map(withoutEnding));

  // A command that a restart has cut off may have written its line without saying so.
  const lines = linesOf(conversation, workFileOf(name));
  compare("lines of its file", conversation.appended, lines, read);
  for (const child of conversation.merged)
    compare("merged lines", child.acknowledged, linesOf(conversation, workFileOf(child.name)));
  if (conversation.hasDraft)
    compare("versions of its draft", ["committed", "staged", "edited"], draftsOf(conversation));

  count("lines found in worktrees", lines.length);
  count("children's reports read", reports.length);
  count("messages acknowledged", acknowledged.length);
  count("messages not acknowledged", unacknowledged.length);
  count("messages read", labels.length);
  count("answers", answers.length);
  count("runs cut off and continued", texts.filter((text) => /last run was cut off/.test(text)).length);
}

function linesOf({ worktree }, path) {
  return existsSync(join(worktree.folder, path)) ? worktree.read(path).trimEnd().split("\n") : [];
}

function draftsOf(conversation) {
  const { git } = conversation.worktree;
  return [git("show", "HEAD:draft.txt"), git("show", ":draft.txt"), ...linesOf(conversation, "draft.txt")];
}

/** No slot of a recurring schedule may run twice. Between `from` and `to` nothing restarts, so none may be skipped. */
export function verifySlots({ name, thread, recurring: { firstSlotAt } }, { from, to }, { count, fail }) {
  const postedAt = ({ id }) => Number(BigInt(id) >> 22n) + Date.UTC(2015, 0);
  const ran = thread.channel.messages
    .filter(({ content }) => content.includes(`\n> ${name} tick\n-# ✓ Read by pi`))
    .map((receipt) => Math.floor((postedAt(receipt) - firstSlotAt) / SLOT_MS));
  const due = [];
  for (let slot = 0; firstSlotAt + slot * SLOT_MS < to - SLOT_SLACK_MS; slot++)
    if (firstSlotAt + slot * SLOT_MS >= from) due.push(slot);
  for (const [kind, slots] of Object.entries(compareSequences(due, ran)))
    if (slots.length > 0) fail(`${name}: slots of the schedule ${kind}: ${slots.join(", ")}`);
  count("runs of the recurring schedule", ran.length);
}
