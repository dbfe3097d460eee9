// Undo and Review in states of a repository that the generator does not make, or whose right outcome the oracle does not judge.
import { programsEnded } from "./interruptions.ts";
import assert from "node:assert/strict";
import { utimesSync } from "node:fs";
import { test } from "node:test";
import { filesUnder } from "../../src/host/paths.ts";
import { makeWorld, shell } from "./world.ts";

const { ModelThread } = await import("./thread.ts");
const { openHome } = await import("../../src/host/home.ts");

/** `where` is "worktree" or "folder". `prepare` runs in the user's repository before the thread starts. */
function story(name, where, tell, prepare = "") {
  test(`${name}, in ${where === "worktree" ? "a worktree" : "the project's folder"}`, async () => {
    const world = makeWorld({ layout: "top", hook: "none" }, openHome);
    shell(world.root, prepare);
    const thread = new ModelThread(world, "1", where === "worktree");
    await thread.open();
    const use = async (id, source) => (await thread.use(id, source)).posts.find(({ text }) => !text.startsWith("{"));
    const press = (message, label) => use(message.buttons.find((button) => button.label === label).id, message);
    await tell({
      thread,
      use,
      press,
      run: (command) => shell(thread.folder, command).trimEnd(),
      user: (command) => shell(world.root, command),
      colleague: (command) => shell(world.colleague, `${command}; git commit -qam Theirs; git push -q`),
      review: () => use("review:", { text: "" }),
      async turn(command, file, meanwhile = "") {
        await thread.beginRun("A task");
        await thread.runTool(command, file);
        shell(thread.folder, meanwhile);
        await thread.endRun();
      },
      async undo() {
        const shown = await use("undo");
        return shown.text.startsWith("**Undo") ? press(shown, "Undo") : shown;
      },
    });
    await thread.close();
    await programsEnded();
  });
}

const labelsOf = ({ buttons }) => buttons.map(({ label }) => label);

story("an edit that a reset to the remote discarded is a conflict", "folder", async (the) => {
  the.colleague("echo theirs >> a.txt");
  the.user("echo precious >> a.txt");
  await the.turn("git fetch -q; git reset -q --hard origin/main");
  const plan = await the.use("undo");
  assert.doesNotMatch(plan.text, /pushed/);
  await the.press(plan, "Overwrite");
  assert.equal(the.run("tail -1 a.txt"), "precious");
  assert.deepEqual(labelsOf(await the.use("diff")), ["Push"]);
});

story("a turn during the user's unfinished merge is undone", "folder", async (the) => {
  the.colleague("echo theirs >> a.txt");
  the.user("echo mine >> a.txt; git commit -qam Mine; git pull -q; echo by hand >> b.txt");
  await the.turn("echo resolved > a.txt; echo oops > b.txt");
  await the.undo();
  assert.equal(the.run("tail -1 b.txt; grep -c ======= a.txt"), "by hand\n1");
});

for (const command of [
  "git commit -qam Work; git push -qf origin HEAD:work",
  "git commit -qa --amend -m Work",
  "git commit -qam Work; git pull -q origin main",
])
  story(`the edit before "${command}" is pi's`, "folder", async (the) => {
    the.colleague("echo theirs >> b.txt");
    await the.turn(`echo pi >> a.txt; ${command}`);
    assert.match((await the.review()).text, /^\*\*1 file changed[^]*a\.txt/);
    await the.undo();
    assert.equal(the.run("git status --short; grep -c pi a.txt"), " M a.txt\n0");
  });

story("what pi writes is its turn's, even if the last turn's check starts late", "worktree", async (the) => {
  await the.thread.beginRun("A task");
  await the.thread.runTool("true");
  await the.thread.duringJob(() => the.thread.runTool("echo pi >> a.txt"));
  await the.thread.endRun();
  assert.equal(the.thread.messages.findLast(({ event }) => event?.name === "changes")?.event.data.files, 1);
  assert.match((await the.review()).text, /^\*\*1 file changed[^]*a\.txt/);
});

story("a turn that was pushed and merged goes back as uncommitted changes", "worktree", async (the) => {
  await the.turn("echo pi >> a.txt; git commit -qam Work; git push -q origin HEAD");
  await the.press(await the.use("diff"), "Merge");
  assert.match((await the.undo()).text, /Already pushed[^]*merged already/);
  assert.equal(the.run("git status --short; git log -1 --format=%s"), " M a.txt\nWork");
});

story("Merge under the diff of a turn that was undone does not say that it is merged", "worktree", async (the) => {
  await the.turn("echo pi >> a.txt; git commit -qam Work");
  const summary = await the.use("diff");
  await the.undo();
  assert.match((await the.press(summary, "Merge")).text, /^\*\*No changes/);
});

story("Commit leaves both names of a renamed file that the user has edited", "folder", async (the) => {
  await the.turn("mv a.txt moved.txt; echo pi >> b.txt");
  the.user("echo mine >> moved.txt");
  await the.press(await the.use("diff"), "Commit");
  assert.equal(the.run("git show --name-only --format="), "b.txt");
});

story("a file that pi has renamed is pi's, although a new one has its old name", "folder", async (the) => {
  await the.turn("mv dir/c.txt moved.txt; echo new > dir/c.txt");
  await the.undo();
  assert.equal(the.run("git status --short"), "");
});

for (const [before, command] of [
  ["seq 2100 | xargs touch", "tar czf photos.tgz out; rm -r out"],
  ["touch a.csv", "cp out/a.csv data.json; rm out/a.csv; touch out/convert.log"],
])
  story(`undo asks after "${command}"`, "worktree", async (the) => {
    the.run(`mkdir out; cd out; ${before}`);
    await the.turn(command);
    assert.deepEqual(labelsOf(await the.use("undo")), ["Undo", "Undo, and delete those too"]);
  });

story("undo does not ask after a build has replaced its own files", "worktree", async (the) => {
  the.run("mkdir out; touch out/app.1.js");
  await the.turn("rm out/app.1.js; echo built > out/app.2.js; touch new.js");
  assert.match((await the.use("undo")).text, /^\*\*Undid 1 message and 1 file/);
});

story("the user's stash returns when its changes are undone", "folder", async (the) => {
  the.user("echo older >> b.txt; git stash -qm older; echo precious >> a.txt; git stash -qm newer");
  const stash = the.run("git stash list");
  await the.turn("git stash pop -q");
  assert.deepEqual(labelsOf(await the.use("diff")), ["Push"]);
  await the.undo();
  assert.equal(the.run("git stash list; git status --short"), stash);
});

for (const where of ["worktree", "folder"]) {
  story("a file that appears while pi only edits another is left", where, async (the) => {
    await the.turn("echo pi >> a.txt", "a.txt", "echo mine > notes.md");
    assert.match((await the.undo()).text, /a person changed them: notes\.md/);
    assert.equal(the.run("git status --short"), "?? notes.md");
  });

  const addLargeFile = "head -c 11000000 /dev/zero > big.bin; git add big.bin; git commit -qm Big";
  story(
    "a committed file over 10 MiB is restored from git, and Redo deletes it again",
    where,
    async (the) => {
      await the.turn("rm big.bin; touch n.txt");
      const undone = await the.undo();
      assert.equal(the.run("git status --short"), "");
      const redone = await the.press(undone, "Redo");
      assert.equal(the.run("git status --short"), " D big.bin\n?? n.txt");
      await the.press(redone, "Take this back");
      assert.equal(the.run("git status --short"), "");
    },
    addLargeFile,
  );
}

story(
  "a submodule's edit is named",
  "folder",
  async (the) => {
    await the.turn("echo pi >> lib/a.txt; echo pi >> a.txt");
    assert.match((await the.undo()).text, /not taken back[^\n]*lib\/a\.txt/);
  },
  "git -c protocol.file.allow=always submodule add -q ../remote.git lib; git commit -qm Library",
);

story(
  "files that a wider sparse checkout adds are not deleted",
  "folder",
  async (the) => {
    assert.equal(the.run("ls web 2> /dev/null"), "");
    await the.turn("git sparse-checkout add web; echo pi >> a.txt");
    await the.undo();
    assert.equal(the.run("git status --short; ls web"), "w.txt");
  },
  "mkdir -p .git/info; git status; git sparse-checkout set --cone dir",
);

story(
  "a turn's Review can commit where git converts line endings",
  "worktree",
  async (the) => {
    await the.turn("printf 'pi\\r\\n' >> a.txt");
    assert.ok(labelsOf(await the.review()).includes("Commit"));
  },
  "echo '*.txt text eol=crlf' > .gitattributes; git add .gitattributes; git commit -qm Endings",
);

for (const [name, command] of Object.entries({
  "created a branch": "git switch -qc side; echo new > n.txt; git add n.txt; git commit -qm New",
  "moved another branch, and stayed there": "git switch -q old; echo new > n.txt; git add n.txt; git commit -qm New",
}))
  story(
    `a crash at any step of an undo changes nothing, after a turn that ${name}`,
    "worktree",
    async ({ thread, turn, run }) => {
      await turn("git switch -qc old; git commit -q --allow-empty -m Old; git switch -q -");
      await turn(command);
      const look = () => run("git symbolic-ref HEAD; git for-each-ref refs/heads; git status --short; ls");
      const before = look();
      let programs = 0;
      for (; ; programs++) {
        thread.crashAfter(programs);
        if (await thread.use("undo")) break;
        await thread.open();
        if (thread.restorationCount > 0) break;
        assert.equal(look(), before, `after ${programs} programs`);
      }
      assert.ok(programs > 10);
      assert.equal(run("git branch --show-current"), "tiller/1");
    },
  );

test("snapshots past the limit lose the oldest, and undo says that those files stay", async () => {
  const { pruneSnapshots } = await import("../../src/features/snapshots/worker/pruning.ts");
  const world = makeWorld({ layout: "top", hook: "none" }, openHome);
  const thread = new ModelThread(world, "1", true);
  await thread.open();
  for (const isOld of [true, false]) {
    await thread.beginRun("A task");
    await thread.runTool("head -c 500000 /dev/urandom > data.bin");
    await thread.endRun();
    // The first turn's snapshots are two days old, which is within the time for which they are kept.
    if (isOld)
      for (const file of filesUnder(world.home.snapshots))
        utimesSync(file, Date.now() / 1000 - 2 * 86_400, Date.now() / 1000 - 2 * 86_400);
  }
  const refs = () => filesUnder(world.home.snapshots).filter((file) => file.includes("/refs/")).length;
  await pruneSnapshots(world.home);
  assert.equal(refs(), 3);
  await pruneSnapshots(world.home, 0);
  assert.equal(refs(), 2);
  assert.match((await thread.use("undo")).posts[0].text, /and 1 file/);
  assert.match((await thread.use("undo")).posts[0].text, /no snapshot/);
  await thread.close();
});
