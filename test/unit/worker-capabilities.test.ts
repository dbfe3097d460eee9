// The worker's side of capabilities: what it does with a newer edge's requests, and what it keeps from an older edge.
import assert from "node:assert/strict";
import { on, once } from "node:events";
import { test } from "node:test";
import { WebSocketServer } from "ws";
import { createLog } from "../../src/host/log.ts";
import { EDGE_CAPABILITIES, UPDATE_EDGE_WARNING, WORKER_CAPABILITIES } from "../../src/protocol/capabilities.ts";
import { encodeFrame, parseFrame } from "../../src/protocol/codec.ts";
import { machineFrameSchema } from "../../src/protocol/control.ts";
import { registerSecrets } from "../../src/worker/secrets/known.ts";
import { openControlSocket } from "../../src/worker/supervisor/control-socket.ts";
import { connect } from "./connection-rig.ts";

const without = (...missing) => EDGE_CAPABILITIES.filter((capability) => !missing.includes(capability));
const notice = (text) => ({ kind: "info", event: { kind: "notice", text } });

test("the worker announces its capabilities when it is ready", () => {
  assert.deepEqual(connect().frames.at(-1), { type: "ready", capabilities: WORKER_CAPABILITIES });
});

test("an unknown job fails once, names the machine to update, and does not hold up the next message", () => {
  const rig = connect({ machine: "laptop" });
  rig.receive(rig.submit("7", { kind: "teleport", to: "mars" }));
  rig.startRun();
  assert.deepEqual(rig.events().slice(1), [
    { kind: "failed", id: "7", cause: "this needs a newer worker: update tiller on laptop." },
    { kind: "taken", id: "1" },
    { kind: "run-started" },
  ]);
});

test("a frame of an unknown type is ignored", () => {
  const rig = connect();
  const before = rig.frames.length;
  rig.receive({ type: "hologram", requestNumber: 99 });
  assert.equal(rig.frames.length, before);
  rig.startRun();
  assert.equal(rig.events("taken").length, 1);
});

test("an event that the edge did not announce is replaced, and later events keep their numbers", () => {
  const [older, current] = [connect({ capabilities: without("event:notice") }), connect()];
  for (const rig of [older, current]) {
    rig.startRun();
    rig.signal(notice("one"));
    rig.signal(notice("two"));
    rig.endRun();
  }
  const numbers = ({ frames }) => frames.flatMap(({ first }) => first ?? []);
  assert.deepEqual(numbers(older), numbers(current));
  assert.deepEqual(
    older.events(),
    current
      .events()
      .with(3, { kind: "warning", cause: UPDATE_EDGE_WARNING })
      .with(4, { kind: "closed", dialog: 0, how: "withdrawn" }),
  );
});

test("after a reconnect, the warning is sent again if it was lost, and an updated edge gets the event itself", () => {
  const capabilities = without("event:notice");
  const rig = connect({ capabilities });
  rig.startRun();
  rig.signal(notice("one"));
  const resent = (welcome) => {
    rig.connection.onDisconnected();
    rig.frames.length = 0;
    rig.welcome({ stream: "stream", cursor: 3, ...welcome });
    return rig.events();
  };
  assert.deepEqual(resent({ capabilities }), [{ kind: "warning", cause: UPDATE_EDGE_WARNING }]);
  assert.deepEqual(resent({}), [{ kind: "notice", text: "one" }]);
});

test("a question that the edge cannot show is withdrawn, so that pi does not wait for it", () => {
  const rig = connect({ capabilities: without("question:confirm") });
  rig.startRun();
  const decisions = [];
  rig.signal({ kind: "ask", question: { kind: "confirm", title: "Sure?" }, resolve: (each) => decisions.push(each) });
  assert.deepEqual(decisions, [null]);
  assert.deepEqual(rig.events().slice(3), [
    { kind: "warning", cause: UPDATE_EDGE_WARNING },
    { kind: "closed", dialog: 1, how: "withdrawn" },
  ]);
});

for (const [name, capabilities, expected] of [
  ["is not sent to an edge that did not announce it", without("frame:preview", "frame:draining"), ["events", "ready"]],
  [
    "of the first release is sent to an edge that announces nothing",
    undefined,
    ["events", "ready", "preview", "draining"],
  ],
]) {
  test(`a frame type ${name}`, () => {
    const rig = connect({ capabilities });
    rig.startRun();
    rig.signal({ kind: "draft", text: "Thinking" });
    rig.connection.drain();
    assert.deepEqual([...new Set(rig.frames.map(({ type }) => type))], expected);
  });
}

/** Connects the worker's real control socket to a server that plays the Hub. */
async function connectToHub(t, runQuery) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const control = openControlSocket({
    edge: { url: `http://127.0.0.1:${server.address().port}`, token: "token" },
    defaultModel: "model",
    log: createLog("test", "silent"),
    runQuery,
    onReady() {},
  });
  t.after(() => {
    control.close();
    server.close();
  });
  const [socket, request] = await once(server, "connection");
  const messages = on(socket, "message");
  const send = (frame) => socket.send(encodeFrame(frame));
  const query = async (number, queryName) => {
    send({ type: "query", number, query: { queryName, threadId: "1", project: null, typed: "" } });
    return parseFrame(machineFrameSchema, String((await messages.next()).value[0]));
  };
  return { send, query, announced: new URL(request.url, "http://hub").searchParams.get("capabilities").split(",") };
}

test("on the control socket, an unknown frame is ignored and an unknown query is answered with an error", async (t) => {
  const choices = [{ name: "High", value: "high" }];
  const hub = await connectToHub(t, async () => choices);
  assert.deepEqual(hub.announced, WORKER_CAPABILITIES);
  hub.send({ type: "hologram" });
  const { error, ...reply } = await hub.query(1, "weather");
  assert.deepEqual(reply, { type: "query-result", number: 1, queryResult: [] });
  assert.match(error, /update tiller on/);
  assert.deepEqual(await hub.query(2, "thinking"), { type: "query-result", number: 2, queryResult: choices });
});

test("a query whose handler throws is answered with the error, which fits the frame and shows no secret", async (t) => {
  registerSecrets([["API_KEY", "an-example-secret"]]);
  const hub = await connectToHub(t, () => Promise.reject(new Error(`an-example-secret ${"x".repeat(5_000)}`)));
  const { queryResult, error } = await hub.query(1, "models");
  assert.deepEqual(queryResult, []);
  assert.match(error, /^\[hidden\] x+…$/);
});
