import assert from "node:assert/strict";
import { test } from "node:test";
import { joinEdge } from "../../src/cli/join.ts";
import { openHome } from "../../src/host/home.ts";
import { readRecord } from "../../src/host/workspace-records.ts";
import { eventually } from "../support/basics.ts";
import { useSystem } from "../support/system.ts";

const ana = { id: "111", username: "ana" };
const system = await useSystem({ settings: { TILLER_ALLOW_USERS: ana.id } });
const { world, gateway } = system.discord;

test("no session is opened ahead of a message whose author the machine does not admit", async () => {
  const home = openHome(system.home);
  await joinEdge(home, system.edge.url, "local", { name: "laptop", projects: ["app"], users: [world.owner.id] });
  await gateway.connected();
  const mayCreate = Promise.withResolvers();
  system.discord.intercept = async ({ path }, serve) => {
    if (path.endsWith("/threads")) await mayCreate.promise;
    return serve();
  };
  const [hers, his] = [ana, world.owner].map((by) => system.newChannel().write(`<@${world.bot.id}> hi`, { by }));
  // Sessions are opened in the order of their threads.
  await eventually(() => readRecord(home, his.id));
  assert.equal(readRecord(home, hers.id), null);
  mayCreate.resolve();
  await system.watch.until(() => world.channels.get(hers.id)?.messages.some(({ content }) => /admit/.test(content)));
  assert.equal(readRecord(home, hers.id), null);
});
