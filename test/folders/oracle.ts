// Judges what tiller did from the folders before and after, and from the messages that a person saw.
import { Violation } from "../simulation/violation.ts";
import {
  changedPaths,
  isInHistory,
  LARGE,
  listUncommitted,
  readFiles,
  readGit,
  tokensIn,
  tokensOf,
  tokensOfCommit,
} from "./observe.ts";
import { SECRETS, shell, USER_REPOSITORY } from "./world.ts";

function expect(condition, message) {
  if (!condition) throw new Violation(message);
}

const isIgnored = (path) => /(^|\/)(\.env$|out\/)/.test(path);
const wordsOf = (message) => (message ? `${message.text}\n${message.attachment}`.replaceAll("\\", "") : "");
const minus = (a, b) => [...a].filter((each) => !b.has(each));
/** A worktree's copies of the user's branches and tags follow those, whatever is undone. */
function withoutUsers(git) {
  const listed = (command) => shell(USER_REPOSITORY, command).split("\n");
  const names = ["refs/heads/main", ...listed("git for-each-ref --format='%(refname)' refs/tags")];
  // A thread can have a branch of its own by this name, which then has a commit that the user's never had.
  const copies = listed("git reflog --format='refs/heads/side %H' side --");
  const isUsers = (line) => names.includes(line.split(" ")[0]) || copies.includes(line);
  return {
    ...git,
    refs: git.refs
      .split("\n")
      .filter((line) => !isUsers(line))
      .join("\n"),
  };
}
const lineWith = (message, pattern) =>
  wordsOf(message)
    .split("\n")
    .filter((line) => pattern.test(line))
    .join("\n");

export class Oracle {
  /** For each token: the threads whose runs were open in that folder when it was written, and whether tiller could know of it. */
  #edits = new Map();
  /** The tokens that a command or a confirmed button has removed, so that a commit may remove them too. */
  #removed = new Set();
  /** For each thread, the turns that can be undone, and the state from before its latest undo. */
  #turns = new Map();
  /** For each diff, what its thread's folder was like. */
  #diffs = new Map();
  /** For each path in the project's folder, who has changed it since it was last committed. */
  #writers = new Map();
  counts = {};

  constructor(world, threads) {
    Object.assign(this, { world, threads });
    for (const thread of threads) this.#turns.set(thread, []);
  }

  #count(name) {
    this.counts[name] = (this.counts[name] ?? 0) + 1;
  }

  #roots() {
    return [...new Set([this.world.root, ...this.threads.map(({ root }) => root)])];
  }

  look(thread) {
    return {
      files: new Map(this.#roots().map((root) => [root, readFiles(root)])),
      git: thread && readGit(thread.root),
    };
  }

  /** Records an edit by a person or by pi. `writer` is a thread, or null for a person. */
  async noteEdit(root, writer, token, isAnnounced, edit) {
    const before = readFiles(root);
    const during = this.threads.filter((thread) => thread.root === root && thread.isRunning && thread !== writer);
    await edit();
    const after = readFiles(root);
    const wasCommitted = writer === null && tokensOfCommit(root, "HEAD").has(token);
    this.#edits.set(token, { writer, during, isAnnounced, wasCommitted });
    for (const each of minus(tokensOf(before), tokensOf(after))) this.#removed.add(each);
    if (root === this.world.root) this.#noteWriter(changedPaths(before, after), during.length > 0 ? null : writer);
    for (const thread of during) this.#turns.get(thread).at(-1).isDisturbed = true;
  }

  #noteWriter(paths, writer) {
    for (const path of paths) this.#writers.set(path, (this.#writers.get(path) ?? new Set()).add(writer));
  }

  beginTurn(thread) {
    const isDisturbed = this.threads.some((other) => other !== thread && other.root === thread.root && other.isRunning);
    this.#turns.get(thread).push({ before: { files: readFiles(thread.root), git: readGit(thread.root) }, isDisturbed });
  }

  endTurn(thread, posts) {
    const turn = this.#turns.get(thread).at(-1);
    turn.after = { files: readFiles(thread.root), git: readGit(thread.root) };
    const reported = posts.find(({ event }) => event?.name === "changes")?.event.data.files ?? 0;
    const changed = changedPaths(turn.before.files, turn.after.files).filter((path) => !isIgnored(path));
    expect(
      turn.isDisturbed || reported <= changed.length,
      `the turn reports ${reported} files, and changed ${changed.length}`,
    );
  }

  checkSecrets(thread) {
    for (const message of thread.messages.filter(({ isChecked }) => !isChecked)) {
      message.isChecked = true;
      for (const secret of SECRETS)
        expect(!wordsOf(message).includes(secret), `a secret was posted: ${wordsOf(message).slice(0, 300)}`);
      expect(message.text.length <= 2_000 || message.buttons.length === 0, "a message is too long for Discord");
      expect(!/No snapshot of the folder/.test(message.text), message.text);
    }
  }

  /** Opening a session, beginning a run and housekeeping change nobody's work. */
  checkUpkeep(before) {
    const after = this.look();
    expect(
      changedPaths(before.files.get(this.world.root), after.files.get(this.world.root)).length === 0,
      "the user's folder changed",
    );
    for (const { token } of this.#lostTokens(before, after)) expect(false, `${token} was lost without any request`);
  }

  #lostTokens(before, after) {
    const [everywhere, repositories] = [
      new Set([...after.files.values()].flatMap((files) => [...tokensOf(files)])),
      [...this.#roots(), this.world.remote],
    ];
    return [...before.files].flatMap(([root, files]) =>
      [...files].flatMap(([path, { text }]) =>
        minus(tokensIn(text), everywhere)
          .filter((token) => !repositories.some((each) => isInHistory(each, token)))
          .map((token) => ({ token, path, root })),
      ),
    );
  }

  /** A job that a crash cut off has, once the session is open again, either changed nothing or all that it would have. */
  checkCrashedRestore(thread, before) {
    const after = this.look(thread);
    const changed = changedPaths(before.files.get(thread.root), after.files.get(thread.root));
    this.#count("crash during a restore");
    expect(changed.length === 0, `a crash left ${changed.join(", ")} half restored`);
    for (const part of Object.keys(after.git))
      expect(
        withoutUsers(after.git)[part] === withoutUsers(before.git)[part],
        `a crash left git's ${part} half restored`,
      );
  }

  /** The job may have done all of its work, without the message by which the oracle would judge that. */
  noteCrashedJob(thread, name, before) {
    const after = this.look();
    this.forgetTurns(thread);
    this.#noteWriter(changedPaths(before.files.get(this.world.root), after.files.get(this.world.root)), null);
    if (!/^(undo|redo|revert|abort)/.test(name))
      for (const { token } of this.#lostTokens(before, after)) expect(false, `a crash during ${name} lost ${token}`);
    else
      for (const token of minus(tokensOf(before.files.get(thread.root)), tokensOf(after.files.get(thread.root))))
        this.#removed.add(token);
  }

  forgetTurns(thread) {
    this.#turns.set(thread, []);
  }

  /** What a job may change is known only once it has answered, so this reads all of it beforehand. */
  beforeJob(thread) {
    const { root, remote } = this.world;
    const tips = (folder) => shell(folder, "git for-each-ref --format='%(refname) %(objectname)' refs/heads");
    return { ...this.look(thread), userRefs: tips(root), remoteRefs: tips(remote) };
  }

  /** `source` is the message whose button, called `label`, was pressed. */
  checkJob(thread, label, source, before, { receipt, posts }) {
    const after = this.beforeJob(thread);
    const step = { thread, label, source, before, after, receipt, posts };
    const restored = posts.find(({ text }) => /^\*\*(Undid|Brought back|Reverted)/.test(text));
    this.#count(
      `${label}: ${receipt
        .replace(/[\d`:,.].*/s, "")
        .slice(0, 24)
        .trim()}`,
    );
    this.#checkReach(step, restored);
    this.#checkLosses(step, restored);
    if (restored) this.#checkRestoration(step, restored);
    this.#checkLanding(step);
    const summary = posts.find(({ text }) => /^\*\*(No changes|\d+ files? changed)/.test(text));
    if (summary) this.#checkDiff(step, summary);
    const turn = this.#turns.get(thread).at(-1);
    // What Commit and Merge do to a worktree is undone with the last turn.
    if (
      turn &&
      ["Commit", "Merge", "Open PR", "Abort merge"].includes(label) &&
      JSON.stringify(turn.after?.git) === JSON.stringify(before.git)
    ) {
      turn.after.git = after.git;
      for (const path of changedPaths(before.files.get(thread.root), after.files.get(thread.root)))
        turn.after.files.set(path, { text: "by a job" });
    }
  }

  #checkReach({ thread, label, before, after, receipt }, restored) {
    const { root, prefix, layout } = this.world;
    for (const [each, files] of before.files) {
      const changed = changedPaths(files, after.files.get(each));
      const isMerge = each === root && receipt.startsWith("✓ Merged");
      if (each !== thread.root && !isMerge)
        expect(changed.length === 0, `${label} changed ${changed.join(", ")} in another folder`);
      if (each === root && isMerge) this.#noteWriter(changed, null);
      if (each !== thread.root || thread.hasWorktree) continue;
      for (const path of changed)
        expect(layout !== "untracked" && path.startsWith(prefix), `${label} changed ${path}, outside the project`);
      expect(
        changed.length === 0 || restored || ["Commit", "Open PR"].includes(label),
        `${label} changed ${changed.join(", ")}, and did not say so`,
      );
      expect(changed.length === 0 || label !== "/undo", "/undo changed the project's folder without a plan");
      if (restored) this.#noteWriter(changed, null);
    }
    const withoutThreads = (refs) => refs.replace(/^refs\/heads\/tiller\/.*\n/gm, "");
    if (!/^✓ (Merged|Committed|Pushed)/.test(receipt))
      expect(
        withoutThreads(before.userRefs) === withoutThreads(after.userRefs),
        `${label} moved a branch of the user's`,
      );
    if (!receipt.startsWith("✓ Pushed")) expect(before.remoteRefs === after.remoteRefs, `${label} changed the remote`);
  }

  #checkLosses({ thread, label, source, before, after }, restored) {
    const [earlier, later] = [before, after].map(({ files }) => files.get(thread.root));
    for (const { token, path, root } of this.#lostTokens(before, after)) {
      const { writer, during, isAnnounced, isOnlyCopy } = this.#edits.get(token);
      const { size } = before.files.get(root).get(path);
      const lead = `${label} removed the only copy of ${token}, in ${path},`;
      // The thread's diff showed the file, and the result can be taken back.
      if (label === "Abort merge") continue;
      expect(restored && wordsOf(restored).includes(path), `${lead} and did not name that file`);
      expect(size <= LARGE && !isIgnored(path), `${lead} which no snapshot holds`);
      const isReversal = ["Redo", "Take this back"].includes(label) && source.broughtBack?.has(token);
      const isChosen =
        /Overwrite|delete those too/.test(label) || (label === "Revert file" && source.text.includes(token));
      if (isReversal || isChosen) continue;
      expect(!isOnlyCopy, `${lead} although its original is gone`);
      if (writer === thread) continue;
      const wasAsked = source !== null && wordsOf(source).includes(path);
      const wasWarned = lineWith(source, /at the same time/).includes(path);
      expect(during.includes(thread), `${lead} which was written between the thread's turns`);
      if (label === "Revert file") continue;
      if (writer !== null || isAnnounced) expect(wasWarned, `${lead} without a warning that it may be someone else's`);
      else expect(wasAsked || thread.hasWorktree, `${lead} without asking`);
    }
    if (!restored) return;
    restored.broughtBack = new Set(minus(tokensOf(later), tokensOf(earlier)));
    // Only what a command or a person chose to remove may be missing from a later commit.
    if (label === "Revert file" ? source.isOfThread : /Overwrite/.test(label))
      for (const token of minus(tokensOf(earlier), tokensOf(later))) this.#removed.add(token);
  }

  /** A command has packed a file that no snapshot holds, and deleted the original. */
  noteOnlyCopies(thread, before) {
    const [after, beforeTurn] = [readFiles(thread.root), tokensOf(this.#turns.get(thread).at(-1).before.files)];
    for (const [path, { text, size }] of before) {
      if (after.has(path) || (size <= LARGE && !isIgnored(path))) continue;
      const elsewhere = tokensOf(new Map([...before].filter(([other]) => other !== path)));
      for (const token of minus(tokensIn(text), elsewhere)) this.#edits.get(token).isOnlyCopy ||= beforeTurn.has(token);
    }
  }

  #checkRestoration({ thread, label, source, before, after }, restored) {
    const [earlier, later] = [before, after].map(({ files }) => files.get(thread.root));
    const changed = changedPaths(earlier, later);
    const [, messages = 0, files = 0] = /^\*\*\D+?(?:(\d+) messages?)?(?: and )?(?:(\d+) files?)?\*\*/.exec(
      restored.text,
    );
    const folders = lineWith(restored, /\/` permissions/)
      .split("\n")
      .filter(Boolean).length;
    expect(
      Number(files) - folders === changed.length,
      `${label} reports ${files} files, and changed ${changed.join(", ") || "none"}`,
    );
    for (const path of changed) expect(wordsOf(restored).includes(path), `${label} did not name ${path}`);
    if (/^(Undo|Keep the edits)$/.test(label))
      for (const path of changed)
        expect(wordsOf(source).includes(path), `${label} changed ${path}, which its plan did not show`);
    const turns = this.#turns.get(thread);
    const isUndo = restored.text.startsWith("**Undid");
    const undone = isUndo ? turns.splice(-Number(messages)) : [];
    if (isUndo && undone.length === 1 && undone[0].after)
      this.#checkUndo(
        thread,
        undone[0],
        { files: earlier, git: before.git },
        { files: later, git: after.git },
        restored,
      );
    restored.reverses = { before: { files: earlier, git: before.git }, after: { files: later, git: after.git } };
    if (isUndo) return;
    // The oracle does not follow turns through a Redo. It knows the turns that come afterwards.
    if (Number(messages) > 0) this.forgetTurns(thread);
    const { before: wanted, after: left } = source.reverses ?? {};
    if (
      !wanted ||
      changedPaths(left.files, earlier).length > 0 ||
      JSON.stringify(left.git) !== JSON.stringify(before.git)
    )
      return;
    this.#count("checked: a redo reverses its undo");
    const differing = changedPaths(wanted.files, later);
    expect(differing.length === 0, `${label} did not bring back ${differing.join(", ")}`);
    for (const part of Object.keys(wanted.git))
      expect(
        withoutUsers(wanted.git)[part] === withoutUsers(after.git)[part],
        `${label} did not bring back git's ${part}`,
      );
  }

  #checkUndo(thread, turn, earlier, later, restored) {
    if (this.world.layout === "untracked" || /no snapshot, so its changes/.test(restored.text)) return;
    const words = wordsOf(restored);
    const editedSince = new Set(changedPaths(turn.after.files, earlier.files));
    const differing = changedPaths(turn.before.files, later.files).filter(
      (path) => thread.hasWorktree || path.startsWith(this.world.prefix),
    );
    const hasReason = /only copy|are or were ignored|brought stays|another thread|later edits/.test(words);
    const byTurn = new Set(changedPaths(turn.before.files, turn.after.files));
    for (const path of differing.filter((each) => byTurn.has(each) && !editedSince.has(each))) {
      const isCovered =
        !isIgnored(path) && [turn.before, turn.after].every(({ files }) => (files.get(path)?.size ?? 0) <= LARGE);
      if (turn.isDisturbed && !thread.hasWorktree) continue;
      expect(words.includes(path), `undo left ${path} changed, and did not name it`);
      expect(!isCovered || hasReason, `undo did not restore ${path}`);
    }
    const [start, end, present, result] = [turn.before, turn.after, earlier, later].map(({ git }) => withoutUsers(git));
    const isUntouched = JSON.stringify(end) === JSON.stringify(present) && !turn.isDisturbed;
    const hasMoved = ["branch", "head", "operation"].some((part) => start[part] !== end[part]);
    if (!thread.hasWorktree) {
      expect(present.head === result.head && present.branch === result.branch, "undo moved the user's branch");
      if (isUntouched && !hasMoved && !start.operation)
        expect(start.index === result.index, "undo did not restore the index");
    } else if (isUntouched && !/merged already/.test(words)) {
      this.#count(`checked: an undo restores a worktree${hasMoved ? ", with its branch" : ""}`);
      expect(!/brought stays/.test(words), "undo in a worktree left what a pull brought");
      for (const part of Object.keys(start)) expect(start[part] === result[part], `undo did not restore git's ${part}`);
    }
    if (hasMoved && start.head !== result.head)
      expect(/branch stays/.test(words), "undo did not say that the branch stays");
  }

  #checkDiff({ thread, label, after }, summary) {
    const { prefix, layout } = this.world;
    const isOfThread = !summary.text.includes("in one turn");
    expect(layout !== "untracked", "a folder that its repository does not track has a diff");
    this.#diffs.set(summary, { head: after.git.head, files: after.files.get(thread.root) });
    for (const page of thread.messages.slice(thread.messages.indexOf(summary))) page.isOfThread = isOfThread;
    expect(!wordsOf(summary).includes("tiller-home"), "the diff shows tiller's home");
    for (const [path, { size }] of after.files.get(thread.root))
      if (size > LARGE)
        expect(
          !/binary|\+\d/.test(lineWith(summary, new RegExp(`^\`${path}\``))) ||
            shell(thread.root, `git status --short -- '${path}'`) === "",
          `the diff read all of ${path}`,
        );
    const unpushed = Number(/Not pushed yet: (\d+)/.exec(summary.text)?.[1] ?? 0);
    if (summary.buttons.some((button) => button.label === "Push"))
      expect(
        unpushed === Number(shell(thread.root, "git rev-list --count HEAD --not --remotes=origin")),
        "the number of commits to push is wrong",
      );
    if (!isOfThread || thread.hasWorktree || after.git.operation) return;
    const changed = listUncommitted(thread.root, "HEAD", prefix);
    const reported = Number(/^\*\*(\d+)/.exec(summary.text)?.[1] ?? 0);
    const hasLarge = [...after.files.get(thread.root).values()].some(({ size }) => size > LARGE);
    // A file that was added by force is in the index, although git ignores it.
    expect(
      reported === changed.length || hasLarge || /\.env|out\//.test(summary.text),
      `${label} reports ${reported} files, and git ${changed.join(", ")}`,
    );
    for (const path of changed) {
      const writers = this.#writers.get(path);
      const isMarked = lineWith(summary, /†$/)
        .split("\n")
        .some((line) => line.startsWith(`\`${path}\``) && !line.includes("renamed"));
      if (writers?.size === 1 && writers.has(thread) && this.#isOnlyWriter(thread))
        expect(!isMarked, `${path} is marked as someone else's, but only this thread changed it`);
    }
  }

  /** Nobody else's change can have been copied or renamed into one of the thread's files. */
  #isOnlyWriter(thread) {
    const hasOnlyEdited = this.#turns
      .get(thread)
      .every(({ before, after }) => after && before.git.head === after.git.head && !after.git.stash);
    return (
      hasOnlyEdited &&
      ![...this.#edits.values()].some(({ isOnlyCopy, writer }) => isOnlyCopy || writer !== thread) &&
      [...this.#writers.values()].every((writers) => !writers.has(null))
    );
  }

  #checkLanding({ thread, label, source, before, after, receipt }) {
    const { root, remote, prefix } = this.world;
    const shown = this.#diffs.get(source);
    const tip = (refs, name) => new RegExp(`^refs/heads/${name} (\\w+)`, "m").exec(refs)?.[1];
    const checkNewTokens = (folder, from, to, what) => {
      const [old, now] = [tokensOfCommit(folder, from), tokensOfCommit(folder, to)];
      const inDiff = tokensIn(wordsOf(source).replace(/^[- ].*/gm, ""));
      const isNamedOnly = (token) =>
        [...shown.files].some(
          ([path, { text, size }]) =>
            tokensIn(text).has(token) && source.text.includes(path) && (size > LARGE || !path.endsWith(".txt")),
        );
      for (const token of minus(old, now))
        expect(
          !token.startsWith("colleague") || this.#removed.has(token),
          `${what} reverts ${token}, which nobody asked for`,
        );
      return minus(now, old).filter((token) => !inDiff.has(token) && !isNamedOnly(token));
    };
    if (["Commit", "Open PR"].includes(label) && after.git.head !== before.git.head) {
      expect(shown, `${label} committed from a message that is no diff`);
      const unseen = checkNewTokens(thread.root, before.git.head, "HEAD", "the commit");
      const committed = shell(thread.root, `git -c core.quotePath=false diff -M --name-only ${before.git.head} HEAD`)
        .split("\n")
        .filter(Boolean);
      if (label === "Commit")
        expect(
          receipt.includes(`Committed ${committed.length} file`),
          `"${receipt}", but the commit has ${committed.join(", ")}`,
        );
      const changedSince = new Set(changedPaths(shown.files, before.files.get(thread.root)));
      const isSame = (path) => shown.files.get(path)?.text === before.files.get(thread.root).get(path)?.text;
      for (const path of committed)
        expect(!changedSince.has(path) || isSame(path), `the commit has ${path}, which changed after the diff`);
      // A worktree's diff is against its base, so it does not show a line that the base has too.
      const inBase = thread.hasWorktree
        ? new Set([...tokensOfCommit(root, "main"), ...tokensOfCommit(remote, "main")])
        : new Set();
      for (const token of unseen)
        expect(
          inBase.has(token) || token.startsWith("colleague"),
          `the commit has ${token}, which its diff did not show`,
        );
      if (!thread.hasWorktree) this.#checkSharedCommit(thread, source, before, committed, prefix);
    }
    if (receipt.startsWith("✓ Merged")) {
      const inRemote = tokensOfCommit(remote, "main");
      for (const token of checkNewTokens(root, tip(before.userRefs, "main"), "main", "the merge"))
        expect(inRemote.has(token), `the merge has ${token}, which its diff did not show`);
    }
    if (receipt.startsWith("✓ Pushed")) {
      const pushed = after.remoteRefs
        .split("\n")
        .find((line) => !before.remoteRefs.includes(line))
        ?.split(" ")[1];
      const [parent] = pushed ? shell(remote, `git rev-parse ${pushed}^`).split("\n") : [];
      const isShown = shown ? [pushed, parent].includes(shown.head) : true;
      expect(!pushed || isShown, "the push has commits that were made after its diff");
    }
  }

  #checkSharedCommit(thread, source, before, committed, prefix) {
    for (const path of committed) {
      expect(path.startsWith(prefix), `the commit has ${path}, outside the project`);
      expect(
        lineWith(source, /^`.*[^†]$/).includes(path) || /and \d+ more/.test(source.text),
        `the commit has ${path}, which the diff said it would leave`,
      );
      this.#writers.delete(path);
    }
    for (const token of minus(tokensOfCommit(thread.root, "HEAD"), tokensOfCommit(thread.root, before.git.head))) {
      const { writer, during, wasCommitted } = this.#edits.get(token);
      const isPacked = committed.some((path) => !path.endsWith(".txt"));
      if (writer === thread || token.startsWith("colleague") || isPacked) continue;
      // After another thread has reset the branch, an undo brings back lines that their author had committed before.
      if (wasCommitted && /at the same time/.test(source.text)) continue;
      expect(during.includes(thread), `the commit has ${token}, which someone else wrote between the thread's turns`);
      expect(
        writer === null || /at the same time/.test(source.text),
        `the commit has ${token} of another thread, without a warning`,
      );
    }
  }
}
