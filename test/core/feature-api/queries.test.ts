// Queries, at the Hub and on the worker's control socket.
import assert from "node:assert/strict";
import { on, once } from "node:events";
import { test } from "node:test";
import { WebSocketServer } from "ws";
import { DiscordHub } from "../../../src/edge/discord/views/hub.ts";
import { Machines } from "../../../src/edge/hub/machines.ts";
import { Queries } from "../../../src/edge/hub/queries.ts";
import { openStorage } from "../../../src/edge/runtime/storage.ts";
import { createLog } from "../../../src/host/log.ts";
import { encodeFrame, machineFrameSchema, parseFrame, PROTOCOL_VERSION } from "../../../src/protocol/frames.ts";
import { registerSecrets } from "../../../src/worker/secrets/known.ts";
import { openControlSocket } from "../../../src/worker/supervisor/control-socket.ts";
import { partOf } from "../../simulation/world.ts";
import { edgeFeatures } from "../../support/edge-features.ts";
import { supervisorFeatures } from "../../support/features.ts";
import { newStorage } from "../../support/sql-storage.ts";

const REQUEST = { queryName: "models", threadId: "9", typed: "" };
const PROTOCOLS = { worker: PROTOCOL_VERSION - 1, edge: PROTOCOL_VERSION + 1 };

function queriesTo({ isConnected = true, outdated = null }) {
  const sent = [];
  const ports = {
    store: openStorage(newStorage()),
    now: Date.now,
    setAlarm() {},
    sendFrame: (_machineId, frame) => sent.push(frame),
    isConnected: () => isConnected,
  };
  const hub = new DiscordHub(ports, edgeFeatures);
  const profile = { name: "laptop", projects: ["app"], users: [] };
  partOf(hub, Machines).join("id", profile, { hash: "code", isFromSettings: true }, "");
  if (outdated) partOf(hub, Machines).markRefused("id", PROTOCOLS[outdated]);
  const reply = (machineId, json) => hub.receiveFrame(machineId, parseFrame(machineFrameSchema, JSON.stringify(json)));
  const send = () => partOf(hub, Queries).send(REQUEST, { authorId: "1", parentId: null, target: null });
  return { sent, reply, send };
}

for (const [what, machine, cause] of [
  ["is offline", { isConnected: false }, /^laptop is offline\.$/],
  ["has an older worker", { isConnected: false, outdated: "worker" }, /update tiller on laptop/],
  ["has a newer worker", { isConnected: false, outdated: "edge" }, /run `tiller deploy`/],
]) {
  test(`a query is refused, and not sent, if the machine ${what}`, async () => {
    const { sent, send } = queriesTo(machine);
    assert.match((await send()).cause, cause);
    assert.deepEqual(sent, []);
  });
}

test("a query gets its own machine's result or error", async () => {
  const { sent, reply, send } = queriesTo({});
  const outcomes = Promise.all([send(), send()]);
  reply("another machine", { type: "query-result", number: sent[0].number, queryResult: ["wrong"] });
  reply("id", { type: "query-error", number: sent[1].number, error: "it broke" });
  reply("id", { type: "query-result", number: sent[0].number, queryResult: ["right"] });
  assert.deepEqual(await outcomes, [
    { kind: "ok", result: ["right"] },
    { kind: "failed", cause: "it broke" },
  ]);
});

/** Connects the worker's real control socket to a server that plays the Hub. */
async function connectToHub(t, runQuery) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const control = openControlSocket({
    edge: { url: `http://127.0.0.1:${server.address().port}`, token: "token" },
    defaultModel: "model",
    log: createLog("test", "silent"),
    features: supervisorFeatures,
    runQuery,
    onReady() {},
  });
  t.after(() => {
    control.close();
    server.close();
  });
  const [socket] = await once(server, "connection");
  const messages = on(socket, "message");
  const send = (frame) => socket.send(encodeFrame(frame));
  const query = async (number, queryName) => {
    send({ type: "query", number, query: { queryName, threadId: "1", project: null, typed: "" } });
    return parseFrame(machineFrameSchema, String((await messages.next()).value[0]));
  };
  return { query };
}

test("the worker answers a query on the control socket", async (t) => {
  const choices = [{ name: "High", value: "high" }];
  const hub = await connectToHub(t, async () => choices);
  assert.deepEqual(await hub.query(2, "thinking"), { type: "query-result", number: 2, queryResult: choices });
});

test("a query whose handler throws is answered with the error, which fits the frame and shows no secret", async (t) => {
  registerSecrets([["API_KEY", "an-example-secret"]]);
  const hub = await connectToHub(t, () => Promise.reject(new Error(`an-example-secret ${"x".repeat(5_000)}`)));
  const { type, error } = await hub.query(1, "models");
  assert.equal(type, "query-error");
  assert.match(error, /^\[hidden\] x+…$/);
});
