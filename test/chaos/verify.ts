import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readSessionHistory, withoutEnding } from "../support/basics.ts";
import { repoAt } from "../support/repo.ts";
import { compareSequences } from "../support/sequences.ts";

const labelOf = (text) => /^t\d+ m\d+/.exec(text)?.[0];

/** A thread that both machines have shows as doubled, and one that neither has as lost. */
const historyOf = ({ id, machines }) => machines.flatMap(({ home }) => readSessionHistory(home, id));
const resultsOf = (thread, word) =>
  historyOf(thread).filter(({ role, text }) => role === "toolResult" && text.startsWith(word));

/** The prompts of the children that the thread's pi has asked for. */
export function childRequestsOf({ id, machines }) {
  const files = machines.flatMap(({ home }) =>
    globSync(`${id}-*.jsonl`, { cwd: join(home, "sessions") }).map((name) => join(home, "sessions", name)),
  );
  const text = files.map((file) => (existsSync(file) ? readFileSync(file, "utf8") : "")).join("");
  return [
    ...new Set([...text.matchAll(/"customType":"tiller-child".*?"prompt":"(task \d+)"/g)].map(([, prompt]) => prompt)),
  ];
}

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
    const history = historyOf(thread);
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

/** Each command writes a file, and prints whether it can see a machine's home. No fault may cost it its worktree or sandbox. */
export function verifyIsolation(_system, threads) {
  const countOf = (word) => threads.flatMap((thread) => resultsOf(thread, word)).length;
  const changes = threads[0].machines.flatMap(({ folder }) => repoAt(folder).git("status", "--porcelain").split("\n"));
  return {
    sandboxedCommands: countOf("hidden"),
    unsandboxedCommands: countOf("exposed"),
    changedInProjectFolder: changes.filter(Boolean).length,
  };
}

/** Every move has said how it ended. One machine has the thread, which is the one that was named last, with all of its work. */
export function verifyMoves(_system, threads) {
  const moves = { moved: 0, stayed: 0, whyStayed: [], faults: [] };
  for (const thread of threads) {
    const outcomes = thread.shown.flatMap((content) => {
      const [, how, name] =
        /^(?:<@\d+> )?(✓ This thread is now on|✕ Not moved: this thread stays on) \W*(\w+)/.exec(content) ?? [];
      return how ? { hasMoved: how.startsWith("✓"), name } : [];
    });
    for (const { hasMoved } of outcomes) moves[hasMoved ? "moved" : "stayed"]++;
    moves.whyStayed.push(...thread.shown.flatMap((content) => /✕ Not moved: [^.]*\. (.*)/.exec(content)?.[1] ?? []));
    const owners = thread.machines.filter((machine) => machine.has(thread));
    const [names, said] = [owners.map(({ name }) => name).join(), outcomes.at(-1)?.name];
    const work = join(owners[0]?.home ?? "", "worktrees", thread.id, "work.txt");
    const lines = existsSync(work) ? readFileSync(work, "utf8").split("\n").length - 1 : 0;
    const faults = [
      (outcomes.length < thread.movesBegun || thread.count(/is moving this thread/) > 0) && "a move never ended",
      (owners.length !== 1 || (said ?? names) !== names) && `it is on [${names}], and says ${said}`,
      // A command that was cut off may have added its line too.
      lines < resultsOf(thread, "hidden").length && "an uncommitted file has lost lines",
    ];
    moves.faults.push(...faults.filter(Boolean).map((fault) => `${thread.name}: ${fault}`));
  }
  return { moves };
}

/** Each request has one thread, which read its task at most once. The parent's pi has read its result once, or the receipt says why not. */
export function verifyChildren({ discord }, threads) {
  const children = { started: 0, done: 0, unfinished: 0, faults: [] };
  for (const thread of threads) {
    const reports = historyOf(thread).flatMap(
      ({ role, text }) => (role === "user" && JSON.parse(/^\{"child":.*\}$/m.exec(text)?.[0] ?? "[]")) || [],
    );
    for (const prompt of childRequestsOf(thread)) {
      const opened = [...discord.world.channels.values()].filter(({ name }) => name === prompt);
      const history = historyOf({ id: opened[0]?.id, machines: thread.machines });
      const own = reports.filter(({ task }) => task === prompt);
      const hasFailedVisibly = thread.shown.some(
        (content) => content.includes(`<#${opened[0]?.id}>`) && content.includes("\n-# ⚠ Failed"),
      );
      const answer = history.findLast(({ stopReason }) => stopReason === "stop")?.text;
      const faults = [
        opened.length !== 1 && `has ${opened.length} threads`,
        history.filter(({ role, text }) => role === "user" && text.startsWith(prompt)).length > 1 && "was read twice",
        own.length !== (hasFailedVisibly ? 0 : 1) && `has ${own.length} results in its parent`,
        own[0] &&
          answer !== undefined &&
          (own[0].outcome !== "done" || own[0].answer !== answer) &&
          `answered "${answer}", and its parent read ${JSON.stringify(own[0])}`,
      ];
      children.started++;
      children[own[0]?.outcome === "done" ? "done" : "unfinished"]++;
      children.faults.push(...faults.filter(Boolean).map((fault) => `${prompt} of ${thread.name} ${fault}`));
    }
  }
  return { children };
}
