import { historyOf } from "../support/basics.ts";

const labelOf = (text) => /^t\d+ m\d+/.exec(text)?.[0];

/** Counts from pi's session files and from what the threads show. */
export function judge(system, threads) {
  const tally = {
    acknowledged: 0,
    read: 0,
    withdrawn: 0,
    failedAndTold: 0,
    answers: 0,
    lost: 0,
    doubled: 0,
    reordered: 0,
  };
  const thoughts = { inTime: 0, toldTooLate: 0, missed: 0 };
  const compare = (expected, actual) => {
    const [wanted, got] = [new Set(expected), new Set(actual)];
    tally.lost += expected.filter((text) => !got.has(text)).length;
    tally.doubled += actual.length - got.size;
    const inOrder = expected.filter((text) => got.has(text));
    tally.reordered += [...got].filter((text) => wanted.has(text)).filter((text, at) => text !== inOrder[at]).length;
  };
  for (const thread of threads) {
    const history = historyOf(system.home, thread.id);
    const words = history.filter(({ role, text }) => role === "user" && labelOf(text)).map(({ text }) => text);
    const read = words.map(labelOf);
    const withStatus = (status) =>
      thread.shown.flatMap((content) => new RegExp(`^> (t\\d+ m\\d+).*\\n-# ${status}`, "m").exec(content)?.[1] ?? []);
    const plain = (which) => thread.plain?.filter(which).map(({ text }) => text) ?? [];
    const failed = withStatus("⚠ Failed: the worker kept stopping");
    const deleted = plain(({ isDeleted }) => isDeleted);
    const withdrawn = deleted.filter((text) => !read.includes(text) && !failed.includes(text));
    compare(
      thread.acknowledged.filter((text) => !failed.includes(text) && !withdrawn.includes(text)),
      read,
    );

    // Receipts and history must agree both ways, and no thread may hold another's words.
    const marked = [...withStatus("✓ Read by pi"), ...plain(({ message }) => message.reactions.has("✅"))];
    compare(read.filter((text) => !deleted.includes(text)).toSorted(), marked.toSorted());
    tally.lost += marked.filter((text) => !read.includes(text)).length;
    tally.doubled += read.filter((text) => failed.includes(text) || !text.startsWith(`${thread.name} `)).length;

    const answers = history.filter(({ stopReason }) => stopReason === "stop").map(({ text }) => text);
    compare(
      answers,
      thread.shown.filter((content) => content.startsWith("answer ")),
    );
    tally.acknowledged += thread.acknowledged.length;
    tally.read += thread.acknowledged.filter((text) => read.includes(text)).length;
    tally.withdrawn += withdrawn.length;
    tally.failedAndTold += thread.acknowledged.filter((text) => failed.includes(text)).length;
    tally.answers += answers.length;

    const edited = plain(({ isEdited }) => isEdited);
    const late =
      edited.filter((text) => words.includes(text)).length + deleted.filter((text) => read.includes(text)).length;
    const told = thread.count(/pi had already read/);
    thoughts.inTime += edited.length + deleted.length - late;
    thoughts.toldTooLate += told;
    thoughts.missed += late - told;
  }
  return { ...tally, secondThoughts: thoughts, refusedByDiscord: system.discord.world.violations };
}
