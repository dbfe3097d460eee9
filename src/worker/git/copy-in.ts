/**
 * Copies files of the user's into a worktree. A command could swap a folder there for a link at any moment, so the files
 * are first put where the sandbox can read them, and are copied from there by a program inside.
 */
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { runProgram } from "./program.ts";
import type { ThreadRepository } from "./thread-repository.ts";

/** `fill` gets an empty folder that stands for the worktree's top. Files that exist there are replaced. */
export async function copyIntoWorktree(
  { path, sharedFolder }: ThreadRepository,
  fill: (staging: string) => Promise<void> | void,
): Promise<void> {
  mkdirSync(sharedFolder, { recursive: true });
  const staging = mkdtempSync(join(sharedFolder, "copy-"));
  try {
    await fill(staging);
    await runProgram("cp", path, ["-RPf", `${staging}/.`, "."]);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
