// Edits and deletions of messages that pi has not read yet.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openThread, system } from "../../support/systems/gateway.ts";

const { world, gateway } = system.discord;

/** The Gateway keeps order, so once a new message has its receipt, the Thread has every earlier change. */
async function afterChanges(thread) {
  const marker = thread.write("marker");
  await thread.waitForReaction(marker, "⏳");
}

for (const [change, read, act] of [
  ["an edit", ["new words", "marker"], (message) => world.rewrite(message, "new words")],
  ["a deletion", ["marker"], (message) => world.remove(message)],
  ["an edit down to the mention", ["marker"], (message) => world.rewrite(message, `<@${world.bot.id}>`)],
])
  test(`${change} wins during a slow before_agent_start`, async () => {
    const thread = await openThread();
    const gap = thread.hold("before_agent_start");
    const message = thread.write("old words");
    await gap.reached();
    act(message);
    await afterChanges(thread);
    await gap.release();
    await thread.waitForIdle(/^Read: .*marker/);
    assert.deepEqual([thread.read.slice(1), thread.count(/already read|Failed/)], [read, 0]);
    assert.ok(!system.requests.some(({ raw }) => raw.includes("old words")));
  });

test("a waiting reply's quote follows the original", async () => {
  const thread = await openThread();
  const command = system.longCommand("quotes");
  thread.write(command.prompt);
  await command.started();
  const [edited, deleted] = [thread.write("use tabs"), thread.write("my password")];
  await thread.waitForReaction(thread.write("as said", { replyTo: edited }), "⏳");
  await thread.waitForReaction(thread.write("see above", { replyTo: deleted }), "⏳");
  world.rewrite(edited, "use spaces");
  world.remove(deleted);
  await afterChanges(thread);
  await command.finish();
  await thread.waitForIdle(/^Read: [^]*marker/);
  assert.doesNotMatch(thread.read.join(), /tabs|password/);
  assert.match(thread.read[3], /^as said[^]*use spaces/);
});

test("an edit and a deletion that were made while the Gateway had no session are noticed", async () => {
  const thread = await openThread();
  const [edited, deleted] = [thread.write("one"), thread.write("two")];
  await thread.waitForReaction(deleted, "✅");
  await system.edge.stop();
  gateway.invalidateSessions();
  world.rewrite(edited, "uno");
  world.remove(deleted);
  await system.startEdge();
  await thread.shows(/has not seen the edit/);
  await thread.shows(/message that was deleted/);
});
