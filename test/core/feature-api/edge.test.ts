// How the edge combines its features.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as v from "valibot";
import { defineEdgeFeature } from "../../../src/edge/discord/feature.ts";
import { FeatureRegistry } from "../../../src/edge/discord/registry.ts";
import { defineContract, NO_CONTRACT } from "../../../src/protocol/contract.ts";

const handler = { deferral: "private", run: async () => ({ kind: "nothing" }) };
const job = { input: v.object({}), result: v.object({}), waitsForRun: false, isRepeatable: true };

for (const [what, nameInCore, featureWith] of [
  ["command", "stop", (name) => defineEdgeFeature(NO_CONTRACT, { commands: [{ ...handler, definition: { name } }] })],
  ["button", "edit", (name) => defineEdgeFeature(NO_CONTRACT, { onButton: { [name]: handler } })],
  [
    "job",
    "drop",
    (name) =>
      defineEdgeFeature(defineContract({ jobs: { [name]: job } }), { jobs: { [name]: { status: () => "Done" } } }),
  ],
]) {
  test(`a ${what} whose name another feature or the core has is refused`, () => {
    const registryOf = (...names) => new FeatureRegistry({ ...names.map(featureWith) });
    assert.doesNotThrow(() => registryOf("log", "blame"));
    assert.throws(() => registryOf("log", "log"), /Two features use the name "log"/);
    assert.throws(() => registryOf(nameInCore), /Two features use the name/);
  });
}
