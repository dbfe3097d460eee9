// What becomes of a thread's work when its worktree's setup runs a second time.
import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findUntrackedFiles } from "../../../src/features/worktrees/worker/untracked-files.ts";
import { eventually } from "../../support/basics.ts";
import { run, useDefaultProjects } from "../../support/projects.ts";
import { makeRepo, writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const files = { "table.txt": "1\n", "requirements.txt": "one\n", ".gitignore": "deps/\n.env\nhold\nheld\n" };
const INSTALL = "mkdir deps; cp requirements.txt deps/lib; echo 1 > deps/state";
const { system, repos, start, worktreeOf, leaveIdle } = await useDefaultProjects(
  {
    app: {
      files,
      setup: `rm -rf deps; ${INSTALL}; echo 1 | tee .env > table.txt; test ! -e hold || { touch held; sleep 600; }`,
    },
    lazy: { files, setup: `test -e deps/state || { ${INSTALL}; }` },
    stamped: { files, setup: `test -e .env || { ${INSTALL}; echo $RANDOM$RANDOM > .env; }` },
    inHome: { files, setup: "echo installed > ~/tool" },
    nested: { files, setup: "mkdir -p deps lib/out; echo 1 | tee deps/lib lib/out/a lib/out/b > lib/README.md" },
  },
  {
    prepare({ nested }, { root }) {
      const library = makeRepo(join(root, "lib"), { "README.md": "1\n" });
      nested.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.folder, "lib");
      nested.git("commit", "-qm", "Add lib");
    },
  },
);
const has = (thread, name) => existsSync(join(worktreeOf(thread).folder, name));
const COMMIT = "git -c user.name=pi -c user.email=pi@example.invalid commit -q";

async function dispose(...threads) {
  await leaveIdle(threads);
  for (const thread of threads) await thread.shows(/^\*\*This thread's worktree was kept/);
}

test("after an idle day, the setup completes the install and undoes none of the work", NEEDS_SANDBOX, async () => {
  const deleting = await start("app", `echo own > deps/own; git add -f deps/own; ${COMMIT} -m Own; rm table.txt`);
  const adding = await start("lazy", "echo 2 > deps/state");
  const inSubmodule = await start(
    "nested",
    `cd lib; git add out/a; ${COMMIT} -m Inner; echo 2 | tee README.md > out/a`,
  );
  await dispose(deleting, adding, inSubmodule);
  assert.deepEqual([has(deleting, "deps/lib"), has(adding, "deps/lib")], [false, false]);
  assert.deepEqual([has(inSubmodule, "lib/out/a"), has(inSubmodule, "lib/out/b")], [true, false]);

  assert.equal(await run(deleting, "cat deps/lib deps/own; git status -s"), "one\nown\n D table.txt");
  assert.equal(await run(adding, "cat deps/lib deps/state"), "one\n2");
  assert.equal(await run(inSubmodule, "cd lib; git log -1 --format=%s; cat README.md out/*"), "Inner\n2\n2\n1");
});

test("after a change of the lockfile, an edited file is put back, and the other is kept", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "echo edited > .env");
  repos.app.commit({ "requirements.txt": "two\n" });
  assert.equal(await run(thread, "cat deps/lib .env; tar -xOf .git/tiller-replaced-*.tar"), "two\nedited\n1");
  await thread.shows(/changed during the setup.*: \.env\./);
  await dispose(thread);
  await thread.shows(/worktree was kept[^]*tiller-replaced-/);
});

test(
  "a lockfile that changed while the thread was idle replaces what the thread had installed",
  NEEDS_SANDBOX,
  async () => {
    const thread = await start("app", "echo upgraded | tee deps/lib > deps/extra");
    await dispose(thread);
    repos.app.commit({ "requirements.txt": "three\n" });
    assert.equal(await run(thread, "cat requirements.txt deps/*"), "three\nthree\n1");
  },
);

test("a setup that skips its install because of a file that it wrote still installs again", NEEDS_SANDBOX, async () => {
  const thread = await start("stamped", "echo work > table.txt; echo own > deps/own");
  const stamp = await run(thread, "cat .env");
  for (const round of [1, 2]) {
    await leaveIdle([thread]);
    await eventually(() => !has(thread, "deps/lib"));
    assert.equal(await run(thread, "cat deps/lib deps/own .env"), `one\nown\n${stamp}`, `round ${round}`);
  }
});

test("after an idle week, the setup installs again what it had put in the home", NEEDS_SANDBOX, async () => {
  const thread = await start("inHome", "echo work > table.txt");
  await leaveIdle([thread], 8);
  await eventually(() => !existsSync(join(system.home, "sandboxes", `${thread.id}.home`)));
  assert.equal(await run(thread, "cat table.txt ~/tool"), "work\ninstalled");
});

test("after a crash during the setup, the thread has its files even if it goes on without", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "touch hold; echo edited | tee deps/own > table.txt");
  await dispose(thread);
  assert.equal(await thread.ask("hello"), "Read: hello");
  await eventually(() => has(thread, "held"));
  system.killWorker();
  await thread.say("$ cat deps/own table.txt | xargs");
  await thread.press(await thread.shows(/setup did not finish/), "Go on anyway");
  await thread.waitForIdle(/^Output: edited edited/);
});

test("the files behind a link are never taken for the worktree's, whatever its index says", async () => {
  const [repo, outside] = [makeRepo(join(system.root, "linked")), join(system.root, "outside")];
  writeFiles(outside, { "inner/file": "" });
  symlinkSync(outside, join(repo.folder, "link"));
  repo.git("update-index", "--add", "--cacheinfo", `160000,${repo.git("rev-parse", "HEAD")},link/inner`);
  const { stamps } = await findUntrackedFiles(repo.folder);
  assert.ok(!stamps.has("link/inner/file"));
});
