// /model and /thinking, with 300 models.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeFiles } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({
  prepare({ agentDir, model }) {
    const models = Array.from({ length: 299 }, (_, n) => ({ id: `m${n}`, name: `Model ${n} x`, reasoning: true }));
    model.configure(agentDir, {}, models);
    const settings = JSON.parse(readFileSync(join(agentDir, "settings.json"), "utf8"));
    writeFiles(agentDir, { "settings.json": JSON.stringify({ ...settings, defaultThinkingLevel: "low" }) });
  },
});
const lastRequest = () => JSON.parse(system.requests.at(-1).raw);

test("typing finds any of 300 models, and the choice is the thread's alone", async () => {
  const defaults = () => readFileSync(join(system.agentDir, "settings.json"), "utf8");
  const before = defaults();
  const thread = await system.general.open("hello");
  await thread.waitForIdle(/^Read: hello/);
  assert.equal((await thread.suggestions("model", "name", "")).length, 25);
  const [found] = await thread.suggestions("model", "name", "298 model");
  assert.equal(found.value, "scripted/m298");

  assert.match(await thread.outcome("model", { name: found.value }), /^✓ This thread uses Model 298 x/);
  assert.deepEqual(
    (await thread.suggestions("thinking", "level", "hi")).map(({ value }) => value),
    ["high"],
  );
  assert.match(await thread.outcome("thinking", { level: "HIGH" }), /with thinking high$/);
  await thread.ask("again");
  assert.deepEqual([lastRequest().model, lastRequest().reasoning_effort], ["m298", "high"]);

  await thread.command("clear");
  await thread.ask("afresh");
  assert.equal(lastRequest().model, "m298");
  await system.newThread().ask("elsewhere");
  assert.equal(lastRequest().model, "scripted");
  assert.equal(defaults(), before);
});

test("/model keeps the thread's thinking level, whatever the user's default is", async () => {
  const thread = system.newThread();
  assert.match(await thread.outcome("model", { name: "scripted/m1" }), /with thinking low$/);
  await thread.outcome("thinking", { level: "high" });
  assert.match(await thread.outcome("model", { name: "scripted/m2" }), /with thinking high$/);
});

test("a name that fits no model, or several, is refused with examples", async () => {
  const thread = system.newThread();
  assert.match(await thread.outcome("model", { name: "gpt-17" }), /^⚠.*no model is called that.*such as: scripted/);
  assert.match(await thread.outcome("model", { name: "model 29" }), /^⚠.*more than one model/);
});
