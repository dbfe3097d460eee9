// What people are told while the Gateway, or a channel's history, is unavailable.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { openThread, system } from "../../support/systems/gateway.ts";

const { gateway } = system.discord;

test("a channel whose history keeps failing holds only its own messages, which say why", async () => {
  const [broken, other] = [await openThread(), await openThread()];
  await system.setTimeouts({ heldNoticeMs: 200, identifySpacingMs: 0 });
  system.discord.intercept = ({ method, path }, serve) =>
    method === "GET" && path === `/channels/${broken.id}/messages` ? new Response("", { status: 500 }) : serve();
  gateway.close(4009);
  gateway.invalidateSessions();
  await gateway.connected();
  broken.write("held");
  other.write("free");
  await other.waitForIdle(/^Read: free/);
  await broken.shows(/stored, but delayed: Discord is not returning/);
  system.discord.intercept = null;
  await broken.waitForIdle(/^Read: held/);
});

test("a Gateway that cannot connect is reported", async () => {
  const warning = async () => (await (await fetch(`${system.edge.url}/health`)).json()).warning;
  await system.setTimeouts({ gatewayDownMs: 100 });
  gateway.isDown = true;
  gateway.close(1001);
  assert.match(await eventually(warning), /cannot connect to Discord's Gateway/);
  gateway.isDown = false;
  await eventually(async () => (await warning()) === undefined);
});
