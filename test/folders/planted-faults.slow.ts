// Each fault's sequence passes on the real source, and has a violation once the fault is planted.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { execaNode } from "execa";
import { FOLDER_FAULTS } from "./faults.ts";
import { runSequence } from "./sequence.ts";

for (const [name, [, , , setup, actions]] of Object.entries(FOLDER_FAULTS)) {
  test(`the oracle catches ${name}`, async () => {
    assert.equal((await runSequence({ setup, actions })).trace, undefined);
    const args = [`--fault=${name}`, "--replay"];
    const { stdout } = await execaNode(join(import.meta.dirname, "main.ts"), args, { nodeOptions: [], reject: false });
    // An error other than a violation would only show that the fault broke the code.
    assert.match(stdout, /\nVIOLATION: (?!\w*Error)/);
  });
}

const inFolder = { layout: "top", hook: "none", worktrees: [false, false] };
const endAndUndo = [
  ["end", 1],
  ["end", 0],
  ["use", 0, "undo"],
  ["press", 0, ["Undo"], 0],
];

for (const [name, actions] of Object.entries({
  "a second thread's command changes a file that the first has edited": [
    ["tool", 0, "add b.txt 14 TOKEN", "b.txt"],
    ["tool", 1, "add b.txt 9 TOKEN"],
  ],
  "a second thread reuses the name of a user's file that the first has moved": [
    ["user", "add n1.txt 1 TOKEN; add a.txt 1 TOKEN"],
    ["tool", 0, "mv a.txt n1.txt"],
    ["tool", 1, "add a.txt 1 TOKEN", "a.txt"],
  ],
}))
  test(`undo loses nothing when ${name}`, async () => {
    assert.equal((await runSequence({ setup: inFolder, actions: [...actions, ...endAndUndo] })).trace, undefined);
  });
