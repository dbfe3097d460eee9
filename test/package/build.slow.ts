// Runs bin/tiller.js in a copy of the clone, as a service does after `git pull`: with no npm script to build first.
import assert from "node:assert/strict";
import { cpSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { runTiller, ROOT } from "../support/program.ts";

const clone = mkdtempSync(join(tmpdir(), "tiller-clone-"));
after(() => rmSync(clone, { recursive: true }));
for (const name of ["bin", "scripts", "src", "package.json", "tsconfig.json", "wrangler.toml"])
  cpSync(join(ROOT, name), join(clone, name), { recursive: true });
symlinkSync(join(ROOT, "node_modules"), join(clone, "node_modules"));

const version = () => runTiller(["--version"], {}, { command: [process.execPath, join(clone, "bin/tiller.js")] });
const builtAt = () => statSync(join(clone, "dist/cli/main.js")).mtimeMs;

test("a clone builds itself when it starts, and never runs a build of older source", async () => {
  const expected = { code: 0, output: `${JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).version}\n` };
  assert.deepEqual(await Promise.all([version(), version()]), [expected, expected]);
  const firstBuild = builtAt();
  assert.deepEqual(await version(), expected);
  assert.equal(builtAt(), firstBuild);

  const main = join(clone, "src/cli/main.ts");
  writeFileSync(main, `console.log("edited");\n${readFileSync(main, "utf8")}`);
  assert.deepEqual(await version(), { code: 0, output: `edited\n${expected.output}` });

  rmSync(join(clone, "src/cli/doctor.ts"));
  const broken = await version();
  assert.equal(broken.code, 1);
  assert.match(broken.output, /doctor\.ts[^]*tiller could not be built/);
});
