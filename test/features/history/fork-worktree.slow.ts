// /fork in a thread that has a worktree.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { runInProject, system, worktreeOf } from "../../support/systems/projects.ts";

const { world } = system.discord;

test("a fork of a thread with a worktree gets its commits and its uncommitted files, in a worktree of its own", async () => {
  const thread = await runInProject(
    "split",
    "echo kept > kept.txt; git add .; git commit -qm Kept; echo new > new.txt; rm b.txt",
  );
  await thread.command("fork");
  const [, id] = /<#(\d+)>/.exec((await thread.shows(/^Forked into/)).content);
  const fork = new ChannelDriver(system, world.channel(id));
  await fork.ask("$ mv new.txt moved.txt");
  const [original, copy] = [thread, fork].map(worktreeOf);
  assert.equal(copy.git("log", "-1", "--format=%s"), "Kept");
  assert.equal(copy.git("status", "--short"), " D b.txt\n?? moved.txt");
  assert.equal(original.git("status", "--short"), " D b.txt\n?? new.txt");
  assert.equal(original.read("new.txt"), "new\n");
});
