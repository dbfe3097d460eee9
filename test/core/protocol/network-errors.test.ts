import assert from "node:assert/strict";
import { test } from "node:test";
import { listen } from "../../../src/playground/loopback.ts";
import { describeNetworkError } from "../../../src/protocol/text.ts";
import { readAttachment } from "../../../src/worker/session/attachment-download.ts";
import { openControlSocket } from "../../../src/worker/supervisor/control-socket.ts";

const server = await listen(() => new Response());
await server.stop();
const { url } = server;

test("a network error is described by its innermost cause, without a password", () => {
  const cause = new AggregateError([new Error("no route to http://me:secret@proxy.test.")]);
  assert.equal(describeNetworkError(new TypeError("fetch failed", { cause })), "no route to http://proxy.test");
});

test("a download that cannot connect says why", async () => {
  await assert.rejects(Array.fromAsync(readAttachment({ url, size: 1 }, [url])), /download failed \(.*ECONNREFUSED/);
});

test("a worker that cannot reach its edge logs why", async () => {
  const { promise, resolve } = Promise.withResolvers();
  const socket = openControlSocket({ edge: { url, token: "none" }, defaultModel: "", log: { info: resolve } });
  assert.match(await promise.finally(() => socket.close()), /cannot be reached \(.*ECONNREFUSED/);
});
