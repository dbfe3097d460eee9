// Seven probes of the gap between pi's two flags. If a new pi changes the flags, these say so.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createAgentSessionFromServices, SessionManager } from "@earendil-works/pi-coding-agent";
import { buildPromptOptions, isSessionBusy } from "../../src/protocol/steering.ts";
import { loadServices } from "../../src/worker/pi/services.ts";
import { usePi } from "../support/real-pi.ts";

const bench = await usePi();

async function inTheGap(probe) {
  const entered = Promise.withResolvers();
  const released = Promise.withResolvers();
  const hold = (pi) =>
    pi.on("before_agent_start", async () => {
      entered.resolve();
      await released.promise;
    });
  const services = await loadServices(bench, { extensionFactories: [hold] });
  const { session } = await createAgentSessionFromServices({ services, sessionManager: SessionManager.inMemory() });
  await session.bindExtensions({});
  const events = [];
  session.subscribe(({ type }) => events.push(type));
  bench.requests.length = 0;
  const run = session.prompt("first");
  await entered.promise;
  try {
    await probe(session, events);
  } finally {
    released.resolve();
    await run;
    session.dispose();
  }
  return events;
}

test("the gap is observed: the handler runs before the agent starts or the model is asked", async () => {
  const events = await inTheGap((_session, soFar) => {
    assert.ok(!soFar.includes("agent_start"));
    assert.equal(bench.requests.length, 0);
  });
  assert.ok(events.includes("agent_start"));
  assert.equal(bench.requests.length, 1);
});

test("in the gap, the session's flag is true", () =>
  inTheGap((session) => {
    assert.equal(session.isStreaming, true);
    assert.equal(isSessionBusy(session), true);
  }));

test("in the gap, the agent's flag is false", () =>
  inTheGap((session) => assert.equal(session.agent.state.isStreaming, false)));

test("in the gap, a plain prompt is rejected", () => inTheGap((session) => assert.rejects(session.prompt("second"))));

test("in the gap, it is rejected as already processing", () =>
  inTheGap((session) => assert.rejects(session.prompt("second"), /already processing/)));

test("in the gap, a steer is accepted", () =>
  inTheGap(async (session) => {
    await session.prompt("second", buildPromptOptions(isSessionBusy(session)));
    assert.deepEqual(session.getSteeringMessages(), ["second"]);
  }));

test("a steer from the gap reaches the model", async () => {
  await inTheGap((session) => session.prompt("second", buildPromptOptions(isSessionBusy(session))));
  assert.deepEqual(
    bench.requests.at(-1).messages.map(({ text }) => text),
    ["first", "second"],
  );
});
