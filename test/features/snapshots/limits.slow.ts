// What snapshots leave out: huge files, and all that is outside the project's folder.
import assert from "node:assert/strict";
import { readdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { filesUnder } from "../../../src/host/paths.ts";
import { eventually } from "../../support/basics.ts";
import { numberedLines, run, undo, useDefaultProjects } from "../../support/projects.ts";
import { writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const files = { "a.txt": numberedLines(20), "b.txt": "b\n", ".gitignore": "out/\n" };
const inFolder = { files, worktree: false };
const { system, repos, start } = await useDefaultProjects({
  large: inFolder,
  mono: { ...inFolder, files: { "api/a.txt": "a\n", "web/w.txt": "w\n" }, within: "api" },
  dotfiles: { files, within: "notes" },
});
const sizeOf = (folder) =>
  filesUnder(folder).reduce((sum, file) => sum + (statSync(file, { throwIfNoEntry: false })?.size ?? 0), 0);

test("a huge file is only named, and small edits to a large one take little room", NEEDS_SANDBOX, async () => {
  const { large } = repos;
  large.write("huge.bin", "");
  truncateSync(join(large.folder, "huge.bin"), 170_000_000);
  const snapshotsBefore = sizeOf(join(system.home, "snapshots"));
  const thread = await start("large", "head -c 9000000 /dev/urandom > data.bin");
  for (let turn = 0; turn < 3; turn++) await run(thread, `printf 'twelve byte${turn}' | dd of=data.bin conv=notrunc`);
  const objects = readdirSync(join(large.folder, ".git/objects"), { recursive: true });
  assert.match((await thread.diff()).content, /`huge.bin` new 1\d\d.*B, too large to show †/);
  assert.deepEqual(readdirSync(join(large.folder, ".git/objects"), { recursive: true }), objects);
  await eventually(() => sizeOf(join(system.home, "snapshots")) - snapshotsBefore < 10_000_000);
});

test(
  "a project in a subfolder has only that folder, and an untracked folder has no repository",
  NEEDS_SANDBOX,
  async () => {
    const { mono, dotfiles } = repos;
    const thread = await system
      .newChannel()
      .open("$ echo pi > a.txt; while [ ! -e go ]; do sleep 0.05; done; rm go", { project: "api" });
    await eventually(() => mono.read("api/a.txt") === "pi\n");
    writeFiles(mono.folder, { "web/new.txt": "mine\n", "api/go": "" });
    mono.git("add", "web");
    await thread.shows(/\n-# Changed 1 file/);
    assert.match((await thread.diff()).content, /^\*\*1 file changed/);
    await undo(thread);
    assert.equal(mono.git("status", "--short"), "A  web/new.txt");

    dotfiles.write(".ssh/id_ed25519", "private\n");
    const notes = await start("notes", "echo note > todo.txt");
    assert.match(await notes.outcome("diff"), /not a git repository/);
    assert.match((await undo(notes)).content, /only the conversation/);
  },
);
