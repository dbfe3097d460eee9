// The sandbox's agent as a plain child process.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { entryPoint } from "../../../src/host/package-files.ts";
import { AgentClient } from "../../../src/worker/sandbox/agent-client.ts";

const NEEDS_LINUX = { skip: process.platform !== "linux" && "only Linux has network namespaces" };

test("a connection that the agent hands over has all that the server has sent", NEEDS_LINUX, async (t) => {
  const server = createServer((socket) => socket.end("hello")).listen(0, "127.0.0.1");
  await once(server, "listening");
  const agent = new AgentClient(process.execPath, [entryPoint("worker/sandbox-main")], process.env);
  t.after(() => {
    agent.kill("the test is over");
    server.close();
  });
  const endpoint = { network: await agent.call("network"), host: "127.0.0.1", port: server.address().port };
  const greetings = await Promise.all(Array.from({ length: 50 }, async () => text(await agent.connect(endpoint))));
  assert.deepEqual(new Set(greetings), new Set(["hello"]));
});
