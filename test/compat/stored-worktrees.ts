// Restores the home in which 8195057 left work in linked git worktrees, together with the projects' repositories.
// recorder/worktrees.ts shows how each thread got into its state.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { freePort } from "../support/basics.ts";
import { ChannelDriver } from "../support/channel-driver.ts";
import { startHarness } from "../support/harness.ts";
import { connectLaptop } from "../support/laptop.ts";
import { spawnTiller } from "../support/program.ts";
import { openRecording, restoreDiscord, restoreEdge } from "./recording.ts";

/** Every stored alarm is due by then. */
const UPGRADE_MS = 5 * 60_000;

/**
 * Nothing runs until `start` is called. The caller has to call `dispose`.
 *
 * Each of `threads`, by its name in the recorder, has the `project` and the worktree's `folder`, the `state` that
 * `readWorktreeState` returned for it under the release, and a `driver`. `branches` has each project's `readBranches`.
 */
export async function restoreWorktrees() {
  const harness = await startHarness({ withHooks: false });
  const { world } = harness.discord;
  const recording = openRecording("8195057-worktrees", harness, UPGRADE_MS);
  restoreDiscord(world, recording);
  restoreEdge(harness.home, recording);
  for (const { path, mode, text, base64 } of recording.lines("files.jsonl")) {
    mkdirSync(mode ? dirname(path) : path, { recursive: true });
    if (mode) writeFileSync(path, text ?? Buffer.from(base64, "base64"), { mode });
  }
  const { threads, branches } = recording.json("recording.json");
  for (const thread of Object.values(threads)) thread.driver = new ChannelDriver(harness, world.channel(thread.id));
  const programs = [];
  return {
    harness,
    threads,
    branches,
    /** Runs the current build's `tiller start`, with only the stored settings and `env`. It can be called again. */
    async start(env = {}) {
      const port = await freePort();
      const program = spawnTiller(["start"], {
        ...harness.env,
        TILLER_HOME: harness.home,
        TILLER_PORT: String(port),
        ...env,
      });
      programs.push(program);
      await connectLaptop(harness, program, port);
      return program;
    },
    async dispose() {
      await Promise.all(programs.map((program) => program.hasEnded || program.ctrlC()));
      await harness.dispose();
    },
  };
}
