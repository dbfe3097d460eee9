import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { KNOWN_KEYS } from "../../src/cli/settings.ts";
import { RELEASE } from "../../src/protocol/version.ts";
import { runTiller, ROOT } from "../support/program.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");

test("--help and --version load no library but the one that parses arguments", async () => {
  const hook = `import { registerHooks } from "node:module";
    registerHooks({ load: (url, context, next) => (console.log("loads " + url), next(url, context)) });`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(hook)}` };
  for (const args of [["--help"], ["--version"], ["start", "--help"]]) {
    const { code, output } = await runTiller(args, env);
    const libraries = [...output.matchAll(/^loads .*\/node_modules\/([^/]+)/gm)].map(([, name]) => name);
    assert.deepEqual([code, new Set(libraries)], [0, new Set(["commander"])]);
  }
});

test("the edge's version is the package's version", () => {
  assert.equal(RELEASE, JSON.parse(read("package.json")).version);
});

test("the schema has every setting, and no other", () => {
  const { $schema: _, projects, ...settings } = JSON.parse(read("settings.schema.json")).properties;
  assert.deepEqual(Object.keys(settings), KNOWN_KEYS.settings);
  assert.deepEqual(Object.keys(projects.items.anyOf[1].properties), KNOWN_KEYS.project);
});
