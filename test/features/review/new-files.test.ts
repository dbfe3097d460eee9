import assert from "node:assert/strict";
import { test } from "node:test";
import { describeNewFiles } from "../../../src/features/review/worker/work-state.ts";

const files = (count, pathOf) => Array.from({ length: count }, (_, index) => pathOf(index));

const CASES = {
  "node_modules/": files(6_000, (n) => `node_modules/.pnpm/package-${n % 50}/${n}.js`),
  "apps/web/.next/": files(6_000, (n) => `apps/web/.next/cache/${n}`),
  "data/frames/": files(6_000, (n) => `data/frames/${n}.png`),
  "results/": files(6_000, (n) => `results/run-${n % 3}/${n}.csv`),
  "the top folder": files(6_000, (n) => `${n}.log`),
};

for (const [folder, paths] of Object.entries(CASES)) {
  test(`the advice about too many new files names ${folder}`, () => {
    const text = describeNewFiles([...paths, "src/new.ts", "docs/new.md"]);
    assert.ok(text.startsWith("there are 6,002 new files"), text);
    assert.ok(text.includes(`6,000 of them are in ${folder}.`), text);
  });
}
