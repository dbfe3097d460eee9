/** Repositories and session files of a given size. */
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { answerTo } from "./harness.ts";

const GIT_SETTINGS = { "user.name": "bench", "user.email": "bench@example.invalid", "gc.auto": "0" };

export function writeFiles(folder: string, count: number, content: () => string): void {
  for (let index = 0; index < count; index++) {
    const parent = join(folder, `folder-${Math.floor(index / 20)}`);
    mkdirSync(parent, { recursive: true });
    writeFileSync(join(parent, `file-${index}.txt`), content());
  }
}

export function randomLines(count: number): string {
  return randomBytes(count * 20)
    .toString("hex")
    .replace(/.{40}/g, "$&\n");
}

export function createRepository(folder: string, files: number): void {
  writeFiles(folder, files, () => randomLines(50));
  git(folder, "init", "--quiet", "--initial-branch=main");
  for (const [key, value] of Object.entries(GIT_SETTINGS)) git(folder, "config", key, value);
  git(folder, "add", ".");
  git(folder, "commit", "--quiet", "--message=First");
}

export function git(cwd: string, ...args: string[]): string {
  return execFileSync("git", args, { cwd, encoding: "utf8", maxBuffer: Infinity });
}

/** Writes a session file in which the user has sent `count` messages, and each has been answered. */
export function writeSession(path: string, folder: string, count: number, textOf: (turn: number) => string): void {
  const file = SessionManager.open(path, dirname(path), folder);
  const tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { ...tokens, input: 100, totalTokens: 100, cost: { ...tokens, total: 0 } };
  const model = {
    api: "openai-completions",
    provider: "scripted",
    model: "scripted",
    stopReason: "stop",
    usage,
  } as const;
  for (let turn = 0; turn < count; turn++) {
    const [text, timestamp] = [textOf(turn), Date.now()];
    file.appendMessage({ role: "user", content: [{ type: "text", text }], timestamp });
    file.appendMessage({ role: "assistant", content: [{ type: "text", text: answerTo(text) }], timestamp, ...model });
  }
}
