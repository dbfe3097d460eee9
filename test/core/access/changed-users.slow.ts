// Messages that were written before the list of allowed users changed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ANA, openThread, system } from "../../support/systems/gateway.ts";

const ana = { id: ANA, username: "ana" };

test("a removed user's waiting message does not run, and what an added user wrote before is not replayed", async () => {
  const [thread, bo] = [await openThread(), { id: "112", username: "bo" }];
  await system.worker.stop();
  const waiting = thread.write("from ana", { by: ana });
  await thread.waitForReaction(waiting, "⏳");
  await system.edge.stop();
  thread.write("as a stranger", { by: bo });
  await system.startEdge({ TILLER_ALLOW_USERS: bo.id });
  await system.startWorker();
  await thread.shows(/Failed: its author is no longer allowed/);
  thread.write("as a user", { by: bo });
  await thread.waitForIdle(/^Read: as a user/);
  assert.equal(thread.read.length, 2);
});
