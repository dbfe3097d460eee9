// No part of a secret is in the cause of a failed Commit.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { filler, KEY, openThread, prepare } from "../../support/secret-session.ts";

test("a secret at the place where git's error output is cut is hidden whole", async (t) => {
  const { folder, git, run } = await openThread(t, "4", [], { touchedPaths: ["new.txt"] });
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  const hook = `#!/bin/sh\necho 'left out ${KEY} ${filler(345)}' >&2\nexit 1\n`;
  writeFileSync(join(folder, ".git", "hooks", "pre-commit"), hook, { mode: 0o755 });
  writeFileSync(join(folder, "new.txt"), "new");
  const { shown } = (await run({ kind: "diff" })).result;
  const { message } = await run({ kind: "commit", message: "Add a file", shown }).catch((error) => error);
  assert.equal(
    prepare({ kind: "failed", id: "1", cause: message })[0].cause,
    `git commit said: [hidden] ${filler(345)}`,
  );
});
