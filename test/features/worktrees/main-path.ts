import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hasWorktree, repos, start, system } from "../system.ts";

test("a new worktree is set up before pi's first command, and Clean up removes it", async () => {
  const thread = await start("app", "cat built");
  await thread.shows(/^Output: new/);
  assert.deepEqual([hasWorktree(thread), existsSync(join(repos.app.folder, "built"))], [true, false]);

  const { client, world } = system.discord;
  const button = { custom_id: "clean-up:", component_type: 2 };
  const { original } = await client.send(client.component(world.owner, thread.channel.messages.at(-1), button));
  assert.match(await thread.settled(original), /^✓ Removed/);
  assert.ok(!hasWorktree(thread));
});
