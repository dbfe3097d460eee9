import assert from "node:assert/strict";
import { test } from "node:test";
import { start, system, worktreeOf } from "../system.ts";
import { childOf, familyScript, listShows, pressAndSee, waitForReports } from "./family.ts";

test("a child starts from its parent's files, reports once, and is merged into them", async () => {
  const parent = await start("checked", "echo good > a.txt");
  system.script = familyScript;
  await parent.say("start $ cat a.txt | tee copy.txt");
  const child = await childOf(parent, 1);
  const [report, ...others] = await waitForReports(parent, 1);
  assert.deepEqual(others, []);
  assert.deepEqual(report, {
    child: 1,
    thread: child.id,
    task: "$ cat a.txt | tee copy.txt",
    outcome: "done",
    answer: "Output: good",
    changes: { fileCount: 1, linesAdded: 1, linesRemoved: 0, files: ["copy.txt"] },
    check: "passed",
  });

  const list = await listShows(parent, /✓ done · \$0\.00 · 1 file \+1 −0 · check passed$/);
  await pressAndSee(parent, list, "Merge into parent", /^\*\*Merged\*\* <#\d+>: 1 file/);
  assert.equal(worktreeOf(parent).git("status", "--short"), " M a.txt\n?? copy.txt");
  await listShows(parent, /· merged$/);
});
