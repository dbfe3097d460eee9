// The install that a new worktree is offered.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import {
  installCommandFor,
  installInputsOf,
  isInstallInput,
} from "../../../src/features/worktrees/worker/lockfiles.ts";
import { makeScratch } from "../../support/basics.ts";
import { writeFiles } from "../../support/repo.ts";

test("lockfiles imply one install for each ecosystem", () => {
  for (const [names, command] of [
    ["package.json", null],
    ["package-lock.json", "npm ci"],
    ["package-lock.json pnpm-lock.yaml", "pnpm install --frozen-lockfile"],
    ["yarn.lock .yarnrc.yml", "yarn install --immutable"],
    ["uv.lock yarn.lock", "yarn install --frozen-lockfile && uv sync --frozen"],
  ])
    assert.equal(
      installCommandFor((name) => names.split(" ").includes(name)),
      command,
    );
});

test("a setup depends on the lockfiles and manifests of package managers that imply no install", () => {
  const inputs = `src/App/packages.lock.json Directory.Packages.props app/gradle.lockfile gradle/libs.versions.toml
    Package.resolved pylock.toml conda-lock.yml .terraform.lock.hcl cabal.project.freeze pubspec.yaml
    dev-requirements.txt poetry.toml .cargo/config.toml .bundle/config`.split(/\s+/);
  const others = ["src/clock.json", "src/file-lock.ts", "docs/requirements.md", "config.toml"];
  assert.deepEqual(
    [...inputs, ...others].filter((path) => isInstallInput(path)),
    inputs,
  );
});

test("a setup depends on the file that postinstall names, also in a package.json with a BOM and a comment", (t) => {
  const { root: folder } = makeScratch();
  t.after(() => rmSync(folder, { recursive: true }));
  const scripts = {
    "//": ["A comment", "of two lines"],
    postinstall: "node tools/generate.js",
    build: "node build.js",
  };
  writeFiles(folder, { "package.json": `\uFEFF${JSON.stringify({ scripts })}` });
  assert.deepEqual(["tools/generate.js", "build.js"].filter(installInputsOf({ folder })), ["tools/generate.js"]);
});
