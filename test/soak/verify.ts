// Compares what was sent with pi's session files, and those with what the threads show.
import { readSessionHistory, withoutEnding } from "../support/basics.ts";
import { compareSequences } from "../support/sequences.ts";
import { labelOf } from "./model.ts";

const SLOT_MS = 60_000;
/** A slot that is this close to the end may not have run yet. */
const SLOT_SLACK_MS = 10_000;

export async function verifyConversation({ name, thread, acknowledged, unacknowledged }, { count, fail }) {
  const countReceipts = () =>
    thread.channel.messages.filter(({ content, reactions }) => /\n-# ✓ Read by pi/.test(content) || reactions.has("✅"))
      .length;
  const labelsRead = () => thread.read.flatMap((text) => labelOf(text) ?? []);
  // The edit of a receipt can follow the answer. If it never comes, that is reported below.
  const expectedReceipts = labelsRead().length;
  await thread.until(() => countReceipts() >= expectedReceipts).catch(() => {});

  const compare = (what, expected, actual) => {
    for (const [kind, items] of Object.entries(compareSequences(expected, actual)))
      if (items.length > 0) fail(`${name}: ${what} ${kind}: ${items.join(", ")}`);
    const strangers = actual.filter((item) => !expected.includes(item) && !unacknowledged.includes(item));
    if (strangers.length > 0) fail(`${name}: ${what} that belong elsewhere: ${strangers.join(", ")}`);
  };
  const labels = labelsRead();
  const read = labels.filter((label) => label !== `${name} tick`);
  compare("messages", acknowledged, read);
  if (countReceipts() !== labels.length)
    fail(`${name}: pi read ${labels.length} messages, and ${countReceipts()} receipts say so`);

  const history = readSessionHistory(thread.harness.home, thread.id);
  const answers = history.filter(({ stopReason }) => stopReason === "stop").map(({ text }) => text);
  compare("answers", answers, thread.shown.filter((content) => content.startsWith("answer ")).map(withoutEnding));

  count("messages acknowledged", acknowledged.length);
  count("messages not acknowledged", unacknowledged.length);
  count("messages read", labels.length);
  count("answers", answers.length);
  count("runs cut off and continued", thread.read.filter((text) => /last run was cut off/.test(text)).length);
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
