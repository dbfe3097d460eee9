// Follows the walk-through in CONTRIBUTING.md in a copy of the clone, with the code that the page itself shows.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { ROOT } from "../support/program.ts";
import { copyClone } from "./clone.ts";

const guide = readFileSync(join(ROOT, "CONTRIBUTING.md"), "utf8");
const [walkThrough] = /^## Adding a feature\n[^]*?(?=^### )/m.exec(guide);

const { folder: clone, run } = copyClone({ after });

// Each block of code goes at the end of the first file that the paragraph before it names.
const blocks = new Map();
for (const [, paragraph, code] of walkThrough.matchAll(/((?:.+\n)+)\n```ts\n([^]*?)```/g)) {
  const [, path] = /`((?:src|test)\/\S+)`/.exec(paragraph);
  blocks.set(path, code);
  mkdirSync(dirname(join(clone, path)), { recursive: true });
  appendFileSync(join(clone, path), code);
}

test("the feature that CONTRIBUTING.md adds passes the type check and its test, which presses its button", () => {
  const { status, output } = run(/```sh\n(.*)\n```/.exec(walkThrough)[1]);
  assert.equal(status, 0, output);
  assert.match(output, /✔ \/log shows the latest commits, and its button shows more/);
});

test("that feature keeps to the linter's layers", () => {
  const { status, output } = run(`node_modules/.bin/oxlint --deny-warnings ${[...blocks.keys()].join(" ")}`);
  assert.equal(status, 0, output);
});

test("leaving out a handler or a list's line gives the type error that CONTRIBUTING.md shows", async (t) => {
  const rows = [...walkThrough.matchAll(/^\| (?:`(\w+)`|The line) +\| `(\S+)` +\| `(.+)` +\|$/gm)];
  assert.equal(rows.length, 6);
  for (const [, key, path, error] of rows) {
    await t.test(`without ${key ?? "the line"} in ${path}`, (each) => {
      const file = join(clone, path);
      const whole = readFileSync(file, "utf8");
      each.after(() => writeFileSync(file, whole));
      const part = key ? new RegExp(`^  ${key}: \\{(?:.*|\\n[^]*?^  )\\},\\n`, "m") : blocks.get(path);
      writeFileSync(file, whole.replace(part, ""));

      const { status, output } = run("npm run typecheck");
      assert.notEqual(status, 0);
      assert.ok(output.includes(error), output);
      assert.ok(output.includes(`${key ? path : "src/features/lists.ts"}(`), output);
    });
  }
});
