/** A move to a second worker on the same edge. A usual thread has 100 steps in 2 MB, and 100 new files in 4 MB. */
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { joinEdge } from "../../src/cli/join.ts";
import { projectsOf } from "../../src/cli/projects.ts";
import { readSettings } from "../../src/cli/settings.ts";
import { WorkerProcess } from "../../src/cli/worker-process.ts";
import { openHome, sessionFile } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";
import { createRepository, git, randomLines, writeFiles } from "../fixtures.ts";
import type { Harness } from "../harness.ts";
import { type Tiller, worktreeOf } from "../products.ts";
import type { GrowingJob, Thread } from "./feature-growth-thread.ts";

/** Starts a machine that serves a clone of the project. */
async function addMachine(harness: Harness, { url }: Tiller, thread: Thread, folder: string): Promise<void> {
  const clone = `${folder}-clone`;
  git(folder, "clone", "--quiet", ".", clone);
  const home = openHome(mkdtempSync(join(harness.root, "home-")));
  const projects = projectsOf(readSettings({ TILLER_HOME: home.root }), [clone]);
  const { content } = await thread.command("machine pair", {}, /--code/);
  const profile = {
    name: "server",
    projects: [projects[0].name],
    users: [],
    code: /--code (\w+)/.exec(content)?.[1] ?? "",
  };
  const { edge } = await joinEdge(home, url, "local", profile);
  const worker = new WorkerProcess(harness.env, createLog("bench", "error"));
  harness.defer(() => worker.stop());
  await worker.start({ edge, home: home.root, projects, logLevel: "error", fileOrigins: [] });
}

/** Each step has 2 KB of pi's remarks, and 20 KB of a tool's output. */
function appendSteps(path: string, count: number): void {
  const file = SessionManager.open(path);
  const answer = file.getBranch().findLast((entry) => entry.type === "message" && entry.message.role === "assistant");
  if (answer?.type !== "message" || answer.message.role !== "assistant") throw new Error("pi has not answered.");
  const text = (lines: number): [{ type: "text"; text: string }] => [{ type: "text", text: randomLines(lines) }];
  for (let step = 0; step < count; step++) {
    const timestamp = Date.now();
    const call = { type: "toolCall", id: `${step}`, name: "bash", arguments: { command: "cat log" } } as const;
    file.appendMessage({ ...answer.message, content: [...text(50), call], stopReason: "toolUse", timestamp });
    file.appendMessage({
      role: "toolResult",
      toolCallId: `${step}`,
      toolName: "bash",
      content: text(490),
      isError: false,
      timestamp,
    });
  }
}

export const move: GrowingJob = {
  name: "A move of 1,000 steps and 1,000 new files, 60 MB",
  size: 1_000,
  async prepare({ size, harness, tiller, folder, thread }) {
    createRepository(folder, 100);
    await thread.ask("hello");
    // The long history goes in a session that has ended, because the thread would post what is added to the current one.
    await thread.command("clear", {}, /./);
    await thread.ask("again");
    await addMachine(harness, tiller, thread, folder);
    writeFiles(join(worktreeOf(tiller, thread.channel), "new"), size, () => randomLines(1_000));
    appendSteps(sessionFile(tiller.home, thread.channel.id, 0), size);
    return () => thread.command("move", { machine: "server" }, /✓ This thread is now on/);
  },
};
