import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { joinEdge } from "../../../src/cli/join.ts";
import { openHome } from "../../../src/host/home.ts";
import { system } from "../system.ts";

const machine = async (action, values) => (await system.general.command(`machine ${action}`, values)).original.content;

test("a machine joins with the code from /machine pair, is listed, and is gone once it is revoked", async () => {
  const [, code] = /--code (\w+)/.exec(await machine("pair"));
  const home = openHome(join(system.root, "server"));
  await joinEdge(home, system.edge.url, "local", { name: "server", projects: ["site"], users: [], code });
  assert.match(await machine("list"), /laptop.* is connected[^]*server/);
  await machine("revoke", { name: "server" });
  assert.doesNotMatch(await machine("list"), /server/);
});
