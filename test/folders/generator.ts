// Makes a sequence from a seed. No action depends on the outcome of another, so any of them can be left out to shrink it.
import { seeded } from "../support/random.ts";
import { HOOK_NAMES, SECRETS, TRACKED, UNTRACKED } from "./world.ts";

const FILES = [...TRACKED, ...UNTRACKED];

export function generate(seed, mayUseSandbox) {
  const below = seeded(seed);
  const pick = (list) => list[below(list.length)];
  const weighted = (choices) => pick(choices.flatMap(([weight, make]) => Array(weight).fill(make)))();
  const file = () => pick(FILES);
  // `TOKEN` becomes the edit's own token. A line may end in a space, which the formatter hook removes.
  const edit = (name = file()) => `add '${name}' ${1 + below(24)} 'TOKEN${pick(["", "", " "])}'`;
  const command = () =>
    weighted([
      [8, edit],
      [2, () => `mv '${file()}' '${pick(UNTRACKED)}'`],
      [2, () => `rm -r '${pick([...FILES, "dir", "new"])}'`],
      [2, () => `chmod ${pick(["600", "755", "700", "640"])} '${file()}'`],
      [1, () => `ln -sf a.txt '${pick(["b.txt", "n1.txt"])}'`],
      [1, () => pick(["large big.bin TOKEN", `mkdir -p out; echo TOKEN >> out/r.csv`, "echo '# TOKEN' >> .env"])],
      [2, () => pick(["gzip -f big.bin", "tar cf backup.tar out && rm -r out", "mv out/r.csv r.csv", "rm big.bin"])],
      [2, () => pick(["git add .", `git add '${file()}'`, "git mv a.txt moved.txt", `git rm -q '${pick(TRACKED)}'`])],
      [4, () => `${edit()}; git add .; git commit -qm TOKEN${pick(["", "", " --amend"])}`],
      [1, () => `git reset -q ${pick(["--hard", "--soft HEAD~", "HEAD~", "--hard HEAD~"])}`],
      [
        2,
        () =>
          pick([
            "git switch -qc side",
            "git switch -q -",
            "git switch -q --detach",
            "git tag v1",
            "git branch -D side",
          ]),
      ],
      [2, () => pick(["git stash -q", "git stash -qu -- .", "git stash pop -q"])],
      [
        4,
        () =>
          pick([
            "git pull -q origin main",
            "git pull -q origin main",
            "git pull -q --rebase --autostash origin main",
            "git merge -q main",
            "git merge -q side",
          ]),
      ],
      [1, () => pick(["cat .env", "cat .env >> n2.txt", `echo 'token: ${SECRETS[2]}' | tee -a b.txt`])],
    ]);
  const byHand = () =>
    weighted([
      [8, edit],
      [2, () => edit(pick(["../web/w.txt", "../web/new.txt"]))],
      [2, () => `${edit("n1.txt")}; chmod 600 n1.txt`],
      [2, () => pick(["large big.bin TOKEN", "mkdir -p out; echo TOKEN >> out/r.csv"])],
      [1, () => `${edit("b.txt")}; git add b.txt`],
      [2, () => `${edit("a.txt")}; git commit -qnm TOKEN a.txt`],
    ]);
  const other = (thread) =>
    weighted([
      [3, () => [["user", byHand()]]],
      [2, () => [[pick(["hand", "sh"]), thread, byHand()]]],
      [3, () => [["colleague", edit(pick(TRACKED))]]],
    ]);
  const tool = (thread, name = file()) =>
    below(5) === 0 ? ["tool", thread, edit(name), name] : ["tool", thread, command()];
  const run = (thread, depth = 0) => [
    ...Array.from({ length: 1 + below(3) }, () => [
      tool(thread),
      ...(below(7) === 0 ? other(thread) : []),
      ...(depth === 0 && below(8) === 0 ? run(1 - thread, 1) : []),
    ]).flat(),
    ...weighted([
      [depth === 0 ? 18 : 3, () => [["end", thread]]],
      [1, () => (depth === 0 ? [["crash", thread]] : [])],
    ]),
  ];
  const press = (thread, labels, age = 0) => {
    const once = ["press", thread, labels, age];
    return weighted([
      [10, () => [once]],
      [2, () => [once, ["again", thread]]],
      [1, () => [[...once, below(70)]]],
    ]);
  };
  const confirm = (thread) =>
    press(
      thread,
      pick([
        ["Undo", "Keep the edits"],
        ["Undo", "Keep the edits"],
        ["Overwrite", "Undo, and delete those too", "Undo"],
      ]),
    );
  const land = (thread, age = 0) => [
    ...press(thread, [pick(["Commit", "Commit", "Commit", "Open PR", "Abort merge"]), "Commit"], age),
    ...(below(2) === 0 ? press(thread, [pick(["Merge", "Merge", "Push"]), "Push"], age) : []),
  ];
  const followUp = (thread) =>
    weighted([
      [
        7,
        () => [
          ["use", thread, "undo", ...(below(8) === 0 ? [20 + below(40)] : [])],
          ...confirm(thread),
          ...(below(3) === 0 ? press(thread, ["Redo"]) : []),
        ],
      ],
      [6, () => [["use", thread, "diff"], ...(below(4) === 0 ? pick([other, run])(thread) : []), ...land(thread)]],
      [
        2,
        () => [...press(thread, ["Review"], below(2)), ...pick([land, () => press(thread, ["Revert file"])])(thread)],
      ],
      [1, () => [["use", thread, "diff"], ...press(thread, ["Revert file"])]],
      [
        2,
        () =>
          press(
            thread,
            [pick(["Commit", "Merge", "Push", "Redo", "Take this back", "Undo", "Overwrite", "Revert file", "Bring"])],
            below(3),
          ),
      ],
      [1, () => pick([[["housekeeping"]], [["use", thread, "clean-up"]]])],
    ]);
  const layout = weighted([
    [10, () => "top"],
    [6, () => "subfolder"],
    [1, () => "untracked"],
    [1, () => "with the home"],
  ]);
  const setup = {
    layout,
    hook: pick(["none", ...HOOK_NAMES]),
    worktrees: [below(2) === 0, below(3) === 0],
    isSandboxed: below(12) === 0 && mayUseSandbox && layout !== "with the home",
  };
  const episode = (thread) => [
    ...Array.from({ length: below(3) }, () => other(thread)).flat(),
    ...run(thread),
    ...(below(4) === 0 ? other(thread) : []),
    ...followUp(thread),
    ...(below(3) === 0 ? followUp(thread) : []),
  ];
  return { setup, actions: Array.from({ length: 2 + below(2) }, () => episode(below(6) === 0 ? 1 : 0)).flat() };
}
