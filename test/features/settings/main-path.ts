import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedThread, system } from "../system.ts";

test("/model and /thinking change the next request, and /status shows the cap from /cap", async () => {
  const { thread } = await sharedThread();
  const [{ value }] = await thread.suggestions("model", "name", "thinker");
  assert.match(await thread.outcome("model", { name: value }), /^✓ This thread uses Thinker/);
  assert.match(await thread.outcome("thinking", { level: "high" }), /with thinking high$/);
  await thread.ask("think hard");
  assert.partialDeepStrictEqual(JSON.parse(system.requests.at(-1).raw), { model: "thinker", reasoning_effort: "high" });
  assert.match(await thread.outcome("cap", { dollars: 3 }), /^✓/);
  assert.match(await thread.status(), /\$3\.00/);
});
