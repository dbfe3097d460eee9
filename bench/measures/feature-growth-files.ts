/** The jobs whose work grows with the number of changed files. A large change usually has 100. */
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { createRepository, git, randomLines, writeFiles } from "../fixtures.ts";
import type { GrowingJob } from "./feature-growth-thread.ts";

const FILES = 1_000;
const FILES_PER_COMMIT = 5;
const EDIT_ALL = "$ for file in folder-*/*.txt; do echo edited >> $file; done";
const SUMMARY = /^\*\*[\d,]+ files? changed/;

export const childMerge: GrowingJob = {
  name: "Merge into parent, of 1,000 files",
  size: FILES,
  async prepare({ size, folder, thread }) {
    createRepository(folder, size);
    await thread.ask(`start ${EDIT_ALL}`);
    await thread.shows(/^Answer to Child/);
    const list = await thread.shows(/^\*\*Child threads\*\*[^]*✓ done/);
    return () => thread.press(list, "Merge into parent", /^\*\*Merged\*\*/);
  },
};

export const bringChanges: GrowingJob = {
  name: "Bring my changes, in 1,000 files",
  size: FILES,
  async prepare({ size, folder, thread }) {
    createRepository(folder, size);
    writeFiles(folder, size, () => randomLines(50));
    await thread.ask("hello");
    const offer = await thread.shows(/^\*\*The project's folder has uncommitted changes/);
    return () => thread.press(offer, "Bring my changes", /✓ Brought your changes/);
  },
};

export const updateFromBase: GrowingJob = {
  name: "Update from base, of 200 commits to 1,000 files",
  size: FILES,
  async prepare({ size, folder, thread }) {
    createRepository(folder, size);
    const colleague = `${folder}-remote`;
    git(
      folder,
      "clone",
      "--quiet",
      ".",
      colleague,
      "--config=user.name=colleague",
      "--config=user.email=colleague@example.invalid",
    );
    git(folder, "remote", "add", "origin", colleague);
    git(folder, "fetch", "--quiet", "origin");
    await thread.ask("$ echo own > own.txt && git add own.txt && git commit --quiet --message=Own");
    const names = git(colleague, "ls-files").trimEnd().split("\n");
    for (const [index, name] of names.entries()) {
      appendFileSync(join(colleague, name), randomLines(5));
      if ((index + 1) % FILES_PER_COMMIT === 0) git(colleague, "commit", "--quiet", "--all", `--message=${name}`);
    }
    const summary = await thread.command("diff", {}, SUMMARY);
    return () => thread.press(summary, "Update from base", /^\*\*Merged \d+ commits/);
  },
};

export const commit: GrowingJob = {
  name: "Commit of 1,000 files",
  size: FILES,
  async prepare({ size, folder, thread }) {
    createRepository(folder, size);
    await thread.ask(EDIT_ALL);
    const summary = await thread.command("diff", {}, SUMMARY);
    return () => thread.press(summary, "Commit", /✓ Committed/, "Edit all");
  },
};

export const undo: GrowingJob = {
  name: "/undo of a turn that changed 1,000 files",
  size: FILES,
  async prepare({ size, folder, thread }) {
    createRepository(folder, size);
    await thread.ask(EDIT_ALL);
    return () => thread.command("undo", {}, /^\*\*Undid/);
  },
};
