import { readSessionHistory, withoutEnding } from "../support/basics.ts";
import { repoAt } from "../support/repo.ts";
import { compareSequences } from "../support/sequences.ts";

const labelOf = (text) => /^t\d+ m\d+/.exec(text)?.[0];

/** Counts lost, duplicated and reordered messages by comparing pi's session files with what the threads show. */
export function verifyDelivery(system, threads) {
  const counts = {
    acknowledged: 0,
    read: 0,
    withdrawn: 0,
    failedVisibly: 0,
    answers: 0,
    lost: 0,
    doubled: 0,
    reordered: 0,
  };
  const editsAndDeletions = { inTime: 0, reportedTooLate: 0, missed: 0 };
  const compare = (expected, actual) => {
    for (const [kind, texts] of Object.entries(compareSequences(expected, actual))) counts[kind] += texts.length;
  };
  for (const thread of threads) {
    const history = readSessionHistory(system.home, thread.id);
    const texts = history.filter(({ role, text }) => role === "user" && labelOf(text)).map(({ text }) => text);
    const read = texts.map(labelOf);
    const withStatus = (status) =>
      thread.shown.flatMap((content) => new RegExp(`^> (t\\d+ m\\d+).*\\n-# ${status}`, "m").exec(content)?.[1] ?? []);
    const plain = (which) => thread.plain?.filter(which).map(({ text }) => text) ?? [];
    const failed = withStatus("⚠ Failed: pi's process kept stopping");
    const deleted = plain(({ isDeleted }) => isDeleted);
    const withdrawn = deleted.filter((text) => !read.includes(text) && !failed.includes(text));
    compare(
      thread.acknowledged.filter((text) => !failed.includes(text) && !withdrawn.includes(text)),
      read,
    );

    // Receipts and history must agree both ways, and no thread may hold another thread's messages.
    const marked = [...withStatus("✓ Read by pi"), ...plain(({ message }) => message.reactions.has("✅"))];
    compare(read.filter((text) => !deleted.includes(text)).toSorted(), marked.toSorted());
    counts.lost += marked.filter((text) => !read.includes(text)).length;
    counts.doubled += read.filter((text) => failed.includes(text) || !text.startsWith(`${thread.name} `)).length;

    const answers = history.filter(({ stopReason }) => stopReason === "stop").map(({ text }) => text);
    compare(answers, thread.shown.filter((content) => content.startsWith("answer ")).map(withoutEnding));
    counts.acknowledged += thread.acknowledged.length;
    counts.read += thread.acknowledged.filter((text) => read.includes(text)).length;
    counts.withdrawn += withdrawn.length;
    counts.failedVisibly += thread.acknowledged.filter((text) => failed.includes(text)).length;
    counts.answers += answers.length;

    const edited = plain(({ isEdited }) => isEdited);
    const late =
      edited.filter((text) => texts.includes(text)).length + deleted.filter((text) => read.includes(text)).length;
    // One notice covers several deletions that come together.
    const lateDeletions = deleted.filter((text) => read.includes(text)).length;
    const reported =
      thread.count(/has not seen the edit/) + (thread.count(/message that was deleted/) > 0 ? lateDeletions : 0);
    editsAndDeletions.inTime += edited.length + deleted.length - late;
    editsAndDeletions.reportedTooLate += reported;
    editsAndDeletions.missed += late - reported;
  }
  return { ...counts, editsAndDeletions, refusedByDiscord: system.discord.world.violations };
}

/** Each command writes a file, and prints whether it can see tiller's home. No fault may cost it its worktree or sandbox. */
export function verifyIsolation({ home, folder }, threads) {
  const results = threads.flatMap(({ id }) => readSessionHistory(home, id)).filter(({ role }) => role === "toolResult");
  const countOf = (word) => results.filter(({ text }) => text.startsWith(word)).length;
  return {
    sandboxedCommands: countOf("hidden"),
    unsandboxedCommands: countOf("exposed"),
    changedInProjectFolder: repoAt(folder).git("status", "--porcelain").split("\n").filter(Boolean).length,
  };
}
