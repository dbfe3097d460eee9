// The install that a new worktree is offered.
import assert from "node:assert/strict";
import { test } from "node:test";
import { installCommandFor } from "../../../src/features/worktrees/worker/lockfiles.ts";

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
