import assert from "node:assert/strict";
import { globSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

const filesLike = (pattern) => globSync(pattern, { cwd: import.meta.dirname });
const textOf = (file) => readFileSync(join(import.meta.dirname, file), "utf8");
const hasTests = (file) => /^\s*test\(/m.test(textOf(file));
const usesSystem = (file) => /\buse(System|\w*Projects)\(|from "\.\.\/system\.ts"/.test(textOf(file));

test("every feature has an end-to-end test in npm test", () => {
  const lists = ["edge", "session", "supervisor", "cli"].map((list) => textOf(`../src/features/${list}.ts`)).join();
  const untested = readdirSync(join(import.meta.dirname, "../src/features"), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => name)
    // A folder that no runtime lists has only code for other features, whose tests cover it.
    .filter((name) => lists.includes(`"./${name}/`))
    .filter((name) => !filesLike(`features/${name}/{main-path,*.test}.ts`).filter(hasTests).some(usesSystem));
  assert.deepEqual(untested, [], `Add test/features/NAME/main-path.ts for: ${untested.join(", ")}`);
});

test("every file of tests has a name by which npm test or npm run test:full finds it", () => {
  const found = filesLike(["**/*.{test,slow}.ts", "features/*/main-path.ts", "package/install.check.ts"]);
  assert.deepEqual(
    filesLike("**/*.ts").filter((file) => hasTests(file) && !found.includes(file)),
    [],
  );
});
