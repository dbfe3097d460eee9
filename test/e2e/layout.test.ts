import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

test("every file of tests in a folder that shares a system is imported by that folder's .test.ts file", () => {
  const folders = readdirSync(import.meta.dirname, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  for (const { name: folder } of folders) {
    const entry = readFileSync(join(import.meta.dirname, `${folder}.test.ts`), "utf8");
    const imported = [...entry.matchAll(/^import ".+\/(.+)";$/gm)].map(([, file]) => file);
    const present = readdirSync(join(import.meta.dirname, folder)).filter(
      (file) => !/^system\.ts$|\.slow\.ts$/.test(file),
    );
    assert.deepEqual(new Set(imported), new Set(present), `${folder}.test.ts`);
  }
});
