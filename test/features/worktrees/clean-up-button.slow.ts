// The Clean up button, with the default settings.
import assert from "node:assert/strict";
import { test } from "node:test";
import { numberedLines, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const files = { "a.txt": numberedLines(20), "b.txt": "b\n", ".gitignore": "out/\n" };
const { system, start, hasWorktree } = await useDefaultProjects({ app: { files } });

test("a second Clean up makes no new worktree", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "true");
  const { client, world } = system.discord;
  const cleanUp = async () => {
    const press = client.component(world.owner, thread.channel.messages.at(-1), {
      custom_id: "clean-up:",
      component_type: 2,
    });
    return thread.settled((await client.send(press)).original);
  };
  assert.match(await cleanUp(), /^✓ Removed/);
  assert.match(await cleanUp(), /^✓ The worktree was already removed/);
  assert.ok(!hasWorktree(thread));
});
