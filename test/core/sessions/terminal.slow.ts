// `tiller open` without a thread, or with a wrong one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { tiller } from "../../support/program.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
await system.discord.gateway.connected();
const open = (...args) => tiller(["open", ...args], { ...system.env, TILLER_HOME: system.home });

test("tiller open alone lists the threads, and a wrong one is explained", async () => {
  const thread = await system.general.open("a listed task");
  await thread.waitForIdle(/^Read/);
  const [list, unknown, nonsense] = [open(), open("123"), open("../x")];
  assert.deepEqual(await Promise.all([list.ended, unknown.ended, nonsense.ended]), [0, 1, 1]);
  assert.match(list.output, new RegExp(`^${thread.id}\ta listed task\tMy App`));
  assert.match(unknown.output, /not on this machine/);
  assert.match(nonsense.output, /no thread's id or link/);
});
