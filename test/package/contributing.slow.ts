// Follows the walk-through in CONTRIBUTING.md in a copy of the clone, with the code that the page itself shows.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../support/program.ts";

test("the command that CONTRIBUTING.md adds passes the type check and its test", (t) => {
  const clone = mkdtempSync(join(tmpdir(), "tiller-guide-"));
  t.after(() => rmSync(clone, { recursive: true }));
  for (const name of "bench bin scripts src test package.json package-lock.json tsconfig.json wrangler.toml".split(" "))
    cpSync(join(ROOT, name), join(clone, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(clone, "node_modules"));

  const guide = readFileSync(join(ROOT, "CONTRIBUTING.md"), "utf8");
  const [entry, ...files] = [...guide.matchAll(/^\*\*\d\..*?`((?:src|test)\/\S+)`[^]*?```ts\n([^]*?)```/gm)];
  const table = join(clone, entry[1]);
  writeFileSync(table, readFileSync(table, "utf8").replace("export const JOBS = {\n", `$&${entry[2]}`));
  for (const [, path, code] of files) writeFileSync(join(clone, path), code);

  const options = { cwd: clone, env: { ...process.env, NODE_TEST_CONTEXT: undefined }, encoding: "utf8" };
  execFileSync("npm", ["run", "typecheck"], options);
  assert.match(execFileSync(process.execPath, ["--test", files.at(-1)[1]], options), /pass 1\n/);
});
