// The pure parts of reviewing and of setting up a worktree.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { PAGE_LIMIT } from "../../../src/features/review/contract.ts";
import { readReviewPage, renderReviewPage } from "../../../src/features/review/edge/render.ts";
import { splitPatch } from "../../../src/features/review/worker/compare.ts";
import { pageOf, paginate } from "../../../src/features/review/worker/pages.ts";
import { edgeFeatures } from "../../support/edge-features.ts";

const fileOf = (path, hunks) => ({
  change: { path, how: "changed", lines: [1, 1], hasOutsideChanges: false },
  hunks,
  isCut: false,
});

test("a hunk loses its common indentation, and shows its line and invisible characters", () => {
  const hunks =
    "@@ -9,3 +10,3 @@ function f() {\n \t\tif (a) {\r\n-\t\t\tb();\n+\t\t\tc(\u202e);\n \n\\ No newline at end of file";
  assert.deepEqual(paginate(hunks), [
    "@@ line 10 @@ function f() {\n if (a) {\n-  b();\n+  c(\\u{202e});\n \n\\ No newline at end of file",
  ]);
});

test("a later page begins with the number of its first line in the new file", () => {
  const [, second] = paginate(
    `@@ -1,10 +1,40 @@\n${"-old\n".repeat(10)}${Array.from({ length: 40 }, (_, n) => `+${n + 1}`).join("\n")}`,
  );
  assert.match(second, /^@@ line (\d+) @@\n\+\1\n/);
});

test("any diff gives pages that fit a message, keep every line, stay in their code block, and can be read back", () => {
  const text = fc.string({
    unit: fc.constantFrom("`", "```", " ", "\t", "x", "@@", "😀", "\r", "\0", "word "),
    maxLength: 300,
    size: "max",
  });
  const line = fc.tuple(fc.constantFrom("+", "-", " "), text).map((parts) => parts.join(""));
  fc.assert(
    fc.property(
      fc.array(line, { minLength: 1, maxLength: 60, size: "max" }),
      fc.string({ minLength: 1, maxLength: 300 }),
      (lines, path) => {
        const files = [fileOf(path, ["@@ -1 +1 @@", ...lines].join("\n"))];
        const pages = paginate(files[0].hunks);
        assert.equal(pages.flatMap((page) => page.split("\n").slice(1)).length, lines.length);
        for (const [page, code] of pages.entries()) {
          const { content } = renderReviewPage(pageOf(files, { review: "1", file: 0, page }), edgeFeatures);
          assert.ok(code.length <= PAGE_LIMIT && content.length <= 2_000);
          assert.equal(content.match(/```/g).length, 2);
          assert.ok(
            code.startsWith(
              readReviewPage(content)
                .code.replace(/…$/, "")
                .replace(/\u200b$/, ""),
            ),
          );
        }
      },
    ),
    { seed: 1, numRuns: 150 },
  );
});

test("the menu of any diff fits Discord's, and has the current, the first and the last file", () => {
  for (const count of [2, 25, 26, 1_000]) {
    const files = Array.from({ length: count }, (_, index) => fileOf(`f${index}`, ""));
    for (const file of [0, count >> 1, count - 1]) {
      const listed = pageOf(files, { review: "1", file, page: 0 }).menu.map((each) => each.file);
      assert.ok(listed.length <= 25 && listed.length >= Math.min(count, 15));
      assert.ok([0, file, count - 1].every((index) => listed.includes(index)));
    }
  }
});

test("a patch is split by file, whatever its lines contain", () => {
  const link =
    "diff --git a/l b/l\ndeleted file mode 100644\n@@ -1 +0,0 @@\n-a\ndiff --git a/l b/l\nnew file mode 120000\n@@ -0,0 +1 @@\n+b\n";
  const patch = `diff --git a/p b/p\n@@ -1 +1 @@\n+x\rdiff --git a/q b/q\ndiff --git a/b b/b\nGIT binary patch\nliteral 1\n${link}`;
  assert.deepEqual(splitPatch(patch), [
    "@@ -1 +1 @@\n+x\rdiff --git a/q b/q",
    "",
    "@@ -1 +0,0 @@\n-a\n@@ -0,0 +1 @@\n+b",
  ]);
  assert.deepEqual(splitPatch(""), []);
});
