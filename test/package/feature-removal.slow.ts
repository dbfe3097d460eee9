// Removes features from a copy of the clone, as CONTRIBUTING.md describes, and checks the core that is left.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../support/program.ts";
import { copyClone } from "./clone.ts";

const ALL = readdirSync(join(ROOT, "src/features"), { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => name);

for (const [label, features] of [
  ["pull requests", ["pull-requests"]],
  ["schedules", ["schedules"]],
  ["any feature", ALL],
]) {
  test(`without ${label}, the source passes the type check and pi still reads and answers messages`, (t) => {
    const { folder, run } = copyClone(t);
    for (const name of features) rmSync(join(folder, "src/features", name), { recursive: true });
    for (const list of ["edge", "session", "supervisor", "cli"]) {
      const file = join(folder, "src/features", `${list}.ts`);
      const lines = readFileSync(file, "utf8").split("\n");
      const kept = lines.filter((line) => !features.some((name) => line.includes(`"./${name}/`)));
      writeFileSync(file, `${kept.join("\n")}export {};\n`);
    }
    const { status, output } = run("npm run typecheck && npm test -- test/core/delivery/main-job.test.ts");
    assert.equal(status, 0, output);
    assert.match(output, /ℹ pass [1-9]/);
  });
}
