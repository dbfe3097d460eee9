import assert from "node:assert/strict";
import { test } from "node:test";
import { joinEdge } from "../../../src/cli/join.ts";
import { openHome } from "../../../src/host/home.ts";
import { readRecord } from "../../../src/host/workspace-records.ts";
import { useSystem } from "../../support/system.ts";

const ana = { id: "111", username: "ana" };
const system = await useSystem({ settings: { TILLER_ALLOW_USERS: ana.id } });
const { world, gateway } = system.discord;

test("no session is opened for a mention whose author the machine does not admit", async () => {
  const home = openHome(system.home);
  await joinEdge(home, system.edge.url, "local", { name: "laptop", projects: ["app"], users: [world.owner.id] });
  await gateway.connected();
  const [hers, his] = await Promise.all([ana, world.owner].map((by) => system.newChannel().mention("hi", { by })));
  await hers.shows(/does not admit/);
  await his.waitForIdle(/^Read: hi$/);
  assert.notEqual(readRecord(home, his.id), null);
  assert.equal(readRecord(home, hers.id), null);
});
