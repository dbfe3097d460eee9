// What pi waits for before it reads a message, while the worker's socket is lost. The simulation covers the races.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connect } from "../../support/connection-rig.ts";

const RECALL = { type: "stop", requestNumber: 2, mode: "recall", withdraw: ["1"] };

/** pi has started a run with message 1 and is about to read it, a second after the socket was lost. */
function loseSocket() {
  const rig = connect();
  rig.startRun();
  rig.pi.release("gap");
  rig.connection.onDisconnected();
  rig.now += 1_000;
  rig.pi.release("reading");
  assert.equal(rig.pi.entries.length, 0);
  return rig;
}

for (const [story, act, isRead] of [
  ["the edge stays out of reach", (rig) => rig.endReconnectTime(), true],
  ["the new socket announces no stop", (rig) => rig.welcome(), true],
  ["the new socket announces a stop that the worker has had", (rig) => rig.welcome({ pendingStop: 1 }), true],
  ["the new socket brings a recall", (rig) => (rig.welcome({ pendingStop: 2 }), rig.receive(RECALL)), false],
]) {
  test(`when ${story}, pi goes on ${isRead ? "with" : "without"} its message`, () => {
    const rig = loseSocket();
    act(rig);
    const read = rig.pi.entries.flatMap(({ message }) => message.tillerId ?? []);
    assert.deepEqual([read, rig.pi.waits.size], [isRead ? ["1"] : [], 1]);
  });
}
