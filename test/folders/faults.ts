// Faults that the oracle must catch. Each is a file, a piece of its source, the faulty code that replaces that piece, and
// a sequence that shows the fault.

const SCOPE = "src/worker/git/changes.ts";
const RESTORATION = "src/features/undo/worker/restoration.ts";
const inFolder = (setup = {}) => ({ layout: "top", hook: "none", worktrees: [false, false], ...setup });
const inWorktree = (setup = {}) => inFolder({ worktrees: [true, true], ...setup });
const turn = (command, thread = 0) => [
  ["tool", thread, command],
  ["end", thread],
];
const press = (label, age = 0) => ["press", 0, [label], age];
const UNDO = [["use", 0, "undo"], press("Undo")];
const DIFF = ["use", 0, "diff"];
const COMMIT = [DIFF, press("Commit")];

export const FOLDER_FAULTS = {
  "a project with no boundary": [
    SCOPE,
    "prefix: relative(root, record.folder)",
    'prefix: ""',
    inFolder({ layout: "subfolder" }),
    [["tool", 0, "add a.txt 1 TOKEN"], ["user", "add ../web/new.txt 1 TOKEN"], ...UNDO],
  ],
  "taking an untracked folder for part of the repository above it": [
    SCOPE,
    "tracked.get(folder)?.isTracked ? layout : null",
    "layout",
    inFolder({ layout: "untracked" }),
    [...turn("add a.txt 1 TOKEN"), DIFF],
  ],
  "tiller's home in the project's snapshots": [
    SCOPE,
    "...(hasHome && { excluded: relative(root, homeFolder) })",
    "",
    inFolder({ layout: "with the home" }),
    [...turn("add a.txt 1 TOKEN"), DIFF],
  ],
  "undoing what a pull brought": [
    "src/features/snapshots/worker/own-changes.ts",
    'if (before.head === "" || head === "" || before.head === head) return [];',
    "return [];",
    inFolder(),
    [
      ["colleague", "add b.txt 1 TOKEN"],
      ...turn("git pull -q; add a.txt 1 TOKEN"),
      ...UNDO,
      ...turn("add a.txt 9 TOKEN"),
      ...COMMIT,
    ],
  ],
  "undoing another thread's work": [
    "src/features/snapshots/worker/span-observation.ts",
    "worktree || !span ? []",
    "true ? []",
    inFolder(),
    [["tool", 0, "add a.txt 1 TOKEN"], ...turn("add n1.txt 1 TOKEN", 1), ...UNDO],
  ],
  "undoing in the project's folder without a plan": [
    "src/features/undo/worker/index.ts",
    "needsConfirmation: !worktree",
    "needsConfirmation: false",
    inFolder(),
    [...turn("add a.txt 1 TOKEN"), ...UNDO],
  ],
  "deleting the only copy of a large file": [
    "src/features/undo/worker/file-plan.ts",
    "findLosses(unsaved, laterStamps,",
    "findLosses({}, {},",
    inWorktree(),
    [...turn("large big.bin TOKEN"), ...turn("gzip big.bin"), ...UNDO],
  ],
  "leaving the index as the turn left it": [
    "src/features/undo/worker/state-plan.ts",
    "staged: restoresIndex ?",
    "staged: false ?",
    inWorktree(),
    [...turn("add b.txt 1 TOKEN; git add .; git mv a.txt moved.txt"), ...UNDO],
  ],
  "leaving the turn's commit": [
    "src/features/undo/worker/plan.ts",
    "mayMove: worktree !== null",
    "mayMove: false",
    inWorktree(),
    [...turn("add b.txt 1 TOKEN; git commit -qam Work"), ...UNDO],
  ],
  "restoring a private file with the usual mode": [
    RESTORATION,
    "await writeModes(repository.root, new Set([...unusual, ...changed]), to.modes);",
    "",
    inWorktree(),
    [...turn("add n1.txt 1 TOKEN; chmod 600 n1.txt"), ...turn("rm n1.txt"), ...UNDO],
  ],
  "not naming what stays changed": [
    "src/features/undo/worker/outcome.ts",
    "plan.unrecorded.filter((path) => !listed.has(path))",
    "[]",
    inWorktree(),
    [...turn("add a.txt 1 TOKEN; mkdir out; echo TOKEN > out/r.csv"), ...UNDO],
  ],
  "letting a hook stage the user's edit": [
    "src/features/landing/worker/commit.ts",
    "isShared ? withHooksLimitedTo",
    "false ? withHooksLimitedTo",
    inFolder({ hook: "adding" }),
    [["user", "add b.txt 1 TOKEN"], ...turn("add a.txt 1 TOKEN"), ...COMMIT],
  ],
  "taking a formatter's fix for someone else's": [
    "src/features/landing/worker/commit.ts",
    "changesOf(workspace) .trackJob(() => commit(state, options))",
    "commit(state, options)",
    inFolder({ hook: "formatter" }),
    [...turn("add a.txt 1 'TOKEN '; add b.txt 1 TOKEN"), ...COMMIT, ...COMMIT],
  ],
  "reading a large file for a diff": [
    "src/features/review/worker/work-state.ts",
    "status.removed.includes(path) ? null",
    "true ? null",
    inWorktree(),
    [...turn("large big.bin TOKEN"), DIFF],
  ],
  "committing what changed after the diff": [
    "src/features/review/worker/work-state.ts",
    "if (shown === (await fingerprintOf(state))) return true;",
    "return true;",
    inWorktree(),
    [...turn("add a.txt 1 TOKEN"), DIFF, ...turn("add b.txt 1 TOKEN"), press("Commit")],
  ],
  "merging other turns from one turn's review": [
    "src/features/review/worker/index.ts",
    'all.filter(({ lands }) => lands === "nothing" || (lands && isCovered[lands]))',
    "all",
    inWorktree(),
    [
      ...turn("add a.txt 1 TOKEN; git commit -qam One"),
      ...turn("add b.txt 1 TOKEN; git commit -qam Two"),
      press("Review"),
      press("Merge"),
    ],
  ],
  "a secret in a patch": [
    "src/features/review/worker/diff-result.ts",
    "await hideInPatch(",
    "(",
    inFolder(),
    [...turn("cat .env >> n2.txt"), DIFF],
  ],
};
