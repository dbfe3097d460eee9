// What own-model-page.slow.ts and own-model.slow.ts share: a playground whose pi has a model of its own, on loopback.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { startModel } from "../../src/playground/model.ts";
import { makeScratch, echoScript } from "../support/basics.ts";
import { holdableEdge, startPlayground, useChromium } from "../support/playground.ts";

export const scratch = makeScratch();
/** What the model answers, and the user messages of its latest request. */
export const scripted = { script: echoScript, saw: [] };
const model = await startModel((request) => {
  scripted.saw = request.messages.filter(({ role }) => role === "user").map(({ text }) => text);
  return scripted.script(request);
});
after(() => model.stop());
model.configure(scratch.agentDir, { name: "House model" });
export const settings = readFileSync(join(scratch.agentDir, "settings.json"), "utf8");
export const edge = holdableEdge(scratch.root);
export const playground = await startPlayground({ scratch, args: [scratch.folder], env: edge.env });
const openTab = useChromium(playground);

export async function open() {
  scripted.script = echoScript;
  const tab = await openTab();
  await tab.button("general").click();
  return tab;
}

/** Makes the model wait, and returns the function that lets it answer. */
export function holdModel() {
  const { promise, resolve } = Promise.withResolvers();
  scripted.script = (request) => promise.then(() => echoScript(request));
  return resolve;
}

/** Asserts that the model received exactly these messages, in order, and that the page's counters agree. */
export async function assertRead({ pis, reaches, flag, totals }, texts) {
  for (const text of texts) await reaches(text, "read");
  await pis(new RegExp(`Read: .*${texts.at(-1)}`))
    .first()
    .waitFor();
  await flag("session", false).waitFor();
  assert.deepEqual(
    scripted.saw.filter((text) => !text.startsWith("Your last run was cut off")),
    texts,
  );
  const { waiting, lost, doubled } = await totals();
  assert.deepEqual({ waiting, lost, doubled }, { waiting: 0, lost: 0, doubled: 0 });
}
