// The worktree that is kept ready for a project's next thread, and the files that an idle worktree gives up.
import assert from "node:assert/strict";
import { existsSync, readdirSync, realpathSync, rmSync, utimesSync } from "node:fs";
import { getPriority } from "node:os";
import { basename, join } from "node:path";
import { test } from "node:test";
import { listPrepared } from "../../../src/features/worktrees/worker/prepared.ts";
import { openHome } from "../../../src/host/home.ts";
import { eventually } from "../../support/basics.ts";
import { run, undo, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const files = {
  "a.txt": "a\n",
  "requirements.txt": "one\n",
  "install.sh":
    'mkdir -p deps; cat requirements.txt .env > deps/lib; pwd > deps/path; git branch --show-current > deps/for; node -p "os.getPriority()" > deps/nice; cat /proc/self/autogroup > deps/group 2> /dev/null; echo kept > "$HOME/tool"',
  ".gitignore": "deps/\n.env\ncache/\n",
  ".worktreeinclude": ".env\n",
};
const { system, repos, start, worktreeOf, hasWorktree, leaveIdle } = await useDefaultProjects(
  {
    app: { files, setup: "sh install.sh" },
    scripted: {
      files: {
        "package.json": JSON.stringify({ scripts: { postinstall: "sh tools/generate.sh" } }),
        "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages: { "": {} } }),
        ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
        "tools/generate.sh": "echo 1 > generated",
        ".gitignore": "generated\n",
      },
    },
    idle: { files, setup: "rm -rf deps; mkdir -p deps/sub; echo 1 | tee deps/a deps/sub/b > generated.txt" },
  },
  {
    preparesWorktrees: true,
    prepare: ({ app }) => app.write(".env", "MODE=first\n"),
  },
);
const home = openHome(system.home);
const preparedFor = (name) => listPrepared(home).find(({ projectFolder }) => projectFolder === repos[name].folder);
/** Waits for a worktree that is ready, and is not `other`. */
const ready = (other) => eventually(() => preparedFor("app")?.id !== other?.id && preparedFor("app"));
const nameOf = (thread) => basename(realpathSync(worktreeOf(thread).folder));
/** Whether the thread's setup ran for it, and not ahead of time. */
const ranOwnSetup = (thread) => worktreeOf(thread).read("deps/for") === `tiller/${thread.id}\n`;

test(
  "the next thread takes the ready worktree, at the latest commit and with nothing of another thread's",
  NEEDS_SANDBOX,
  async () => {
    const first = await start("app", "echo mine | tee a.txt deps/own > ~/own");
    assert.ok(ranOwnSetup(first));
    const prepared = await ready();
    repos.app.commit({ "b.txt": "b\n" });
    repos.app.git("branch", "topic");
    repos.app.git("config", "user.name", "Renamed");

    const thread = await start("app", "true");
    assert.deepEqual([nameOf(thread), ranOwnSetup(thread)], [prepared.id, false]);
    assert.equal(worktreeOf(thread).read("deps/nice"), `${Math.max(10, getPriority())}\n`);
    // Linux lets other users than root change a group's priority only ten times a second, for the whole machine.
    if (process.getuid() === 0) assert.match(worktreeOf(thread).read("deps/group"), /nice 10\n$|^$/);
    assert.equal(
      await run(
        thread,
        'cat a.txt b.txt deps/lib ~/tool; ls deps/own ~/own 2> /dev/null; test "$(cat deps/path)" = "$PWD" && git status -s && git branch --format="%(refname:short)"; git config user.name',
      ),
      `a\nb\none\nMODE=first\nkept\nmain\ntiller/${thread.id}\ntopic\nRenamed`,
    );
    assert.match((await thread.diff()).content, /^\*\*No changes/);
    await run(thread, "echo c > c.txt; git add c.txt; git commit -qm Third");
    assert.equal(repos.app.git("log", "-1", "--format=%s", `tiller/${thread.id}`), "Third");
    await undo(thread);
    await ready(prepared);
    assert.equal(listPrepared(home).length, 1);

    // Its setup's files are disposable, and the thread gets the same folder again.
    await leaveIdle([thread]);
    await eventually(() => !hasWorktree(thread));
    assert.equal(await run(thread, "basename $PWD; cat deps/for"), `${prepared.id}\ntiller/${thread.id}`);
  },
);

test("after a change of what the setup reads, it runs again", NEEDS_SANDBOX, async () => {
  const changes = [
    [() => repos.app.commit({ "requirements.txt": "two\n" }), "two\nMODE=first\n"],
    [() => repos.app.write(".env", "MODE=second\n"), "two\nMODE=second\n"],
    [
      () => repos.app.commit({ "install.sh": `${files["install.sh"]}; echo more >> deps/lib` }),
      "two\nMODE=second\nmore\n",
    ],
  ];
  let prepared = await ready();
  for (const [change, lib] of changes) {
    change();
    const thread = await start("app", "true");
    assert.deepEqual([ranOwnSetup(thread), worktreeOf(thread).read("deps/lib")], [true, lib]);
    const outdated = prepared;
    prepared = await ready(outdated);
    assert.ok(!existsSync(join(home.worktrees, outdated.id)));
  }
});

test("after a change of a script that the install runs, it runs again", NEEDS_SANDBOX, async () => {
  assert.equal(await run(await start("scripted", "true"), "cat generated"), "1");
  await eventually(() => preparedFor("scripted"));
  repos.scripted.commit({ "tools/generate.sh": "echo 2 > generated" });
  assert.equal(await run(await start("scripted", "true"), "cat generated"), "2");
  await eventually(() => preparedFor("scripted"));
});

test("of two threads at once, one takes it and the other makes its own", NEEDS_SANDBOX, async () => {
  const prepared = await ready();
  const threads = await Promise.all([start("app", "touch one"), start("app", "touch two")]);
  assert.equal(threads.filter((thread) => nameOf(thread) === prepared.id).length, 1);
  assert.deepEqual(
    threads.map((thread) => worktreeOf(thread).git("status", "-s")),
    ["?? one", "?? two"],
  );
  await ready(prepared);
});

test("a ready worktree that is damaged is created anew", NEEDS_SANDBOX, async () => {
  const prepared = await ready();
  rmSync(join(home.worktrees, prepared.id, ".git"), { recursive: true });
  const thread = await start("app", "true");
  assert.deepEqual([nameOf(thread), ranOwnSetup(thread), thread.count(/⚠/)], [prepared.id, true, 0]);
  await ready(prepared);
});

test(
  "an idle worktree with work gives up its dependencies, and gets them back with its changes to them",
  NEEDS_SANDBOX,
  async () => {
    const cache = "mkdir cache; echo 'Signature: 8a477f597d28d172789f06886806bc55' > cache/CACHEDIR.TAG";
    const plain = await start("idle", `echo work > a.txt; ${cache}`);
    const patched = await start("idle", "echo patched | tee deps/a generated.txt > deps/sub/new");
    const has = (thread, ...names) => names.map((name) => existsSync(join(worktreeOf(thread).folder, name)));
    await leaveIdle([plain, patched]);
    for (const thread of [plain, patched]) await thread.shows(/^\*\*This thread's worktree was kept/);
    assert.deepEqual(has(plain, "deps", "cache", "a.txt", "generated.txt"), [false, false, true, true]);
    assert.deepEqual(has(patched, "deps/sub/b", "deps/a", "deps/sub/new"), [false, true, true]);

    assert.match(await plain.outcome("sh", { command: "test -e deps/sub/b" }), /Exit code 0/);
    assert.equal(await run(plain, "cat a.txt"), "work");
    assert.equal(
      await run(patched, "cat deps/sub/b deps/a deps/sub/new generated.txt"),
      "1\npatched\npatched\npatched",
    );
  },
);

test("the ready worktree of a project that is idle goes, and no thread's does", NEEDS_SANDBOX, async () => {
  const prepared = await ready();
  const thread = await start("app", "touch work");
  const next = await ready(prepared);
  await system.worker.stop();
  const then = Date.now() / 1000 - 2 * 24 * 3600;
  for (const name of readdirSync(home.threads)) utimesSync(join(home.threads, name), then, then);
  await system.startWorker();
  await eventually(
    () =>
      ![home.worktrees, home.worktreeState, home.sandboxes]
        .flatMap((each) => readdirSync(each))
        .some((name) => name.startsWith(next.id)),
  );
  await thread.shows(/^\*\*This thread's worktree was kept[^]*- work/);
});
