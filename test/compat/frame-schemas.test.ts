// An edge and a worker with the same protocol version trust each other's frames, so a changed schema needs a new version.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as v from "valibot";
import { PROTOCOL_VERSION } from "../../src/protocol/frames.ts";
import { RELEASE } from "../../src/protocol/version.ts";
import { ROOT } from "../support/program.ts";
import { collectSchemas, describeSchemas, findUnversionedChanges, RECORDED_FILE } from "./frame-schemas.ts";

const released = JSON.parse(readFileSync(RECORDED_FILE, "utf8"));
const build = (protocol, schemas) => ({ protocol, schemas: describeSchemas(schemas) });

test("the frames are those of the last release, or the protocol version is higher", () => {
  const changes = findUnversionedChanges(released, build(PROTOCOL_VERSION, collectSchemas()));
  assert.deepEqual(changes, [], `Raise PROTOCOL_VERSION. These differ from ${released.release}: ${changes.join(", ")}`);
});

test("the version is the same everywhere, and the frames are recorded once it is released", () => {
  const read = (name) => readFileSync(join(ROOT, name), "utf8");
  for (const name of ["package.json", "package-lock.json"]) assert.equal(JSON.parse(read(name)).version, RELEASE, name);
  if (!read("CHANGELOG.md").includes(`## ${RELEASE} (unreleased)`))
    assert.equal(released.release, RELEASE, "Run `npm run record:frames`.");
});

test("the check finds a change to the real schemas, unless the version is raised", () => {
  const schemas = collectSchemas();
  const extended = v.object({ ...schemas["job cap result"].entries, order: v.optional(v.number()) });
  const changed = { ...schemas, "job cap result": extended };
  assert.deepEqual(findUnversionedChanges(build(7, schemas), build(7, changed)), ["job cap result.order"]);
  assert.deepEqual(findUnversionedChanges(build(7, schemas), build(8, changed)), []);
});

test("the schemas include all that any feature's contract declares", async () => {
  const described = Object.keys(collectSchemas());
  const files = globSync(join(ROOT, "src/features/*/contract.ts"));
  const contracts = (await Promise.all(files.map((file) => import(file)))).flatMap(({ contract }) => contract ?? []);
  const names = contracts.flatMap((contract) => Object.values(contract).flatMap(Object.keys));
  assert.ok(names.includes("cap") && names.includes("transcribe"));
  for (const name of names)
    assert.ok(
      described.some((label) => label.split(" ").includes(name)),
      name,
    );
});

const member = (kind, entries) => v.object({ kind: v.literal(kind), ...entries });
const oneOf = (...members) => v.variant("kind", members);

for (const [what, before, after, isChange = true] of [
  ["a renamed field", v.object({ a: v.string() }), v.object({ b: v.string() })],
  ["a field that became optional", v.object({ a: v.string() }), v.object({ a: v.optional(v.string()) })],
  ["another type of item", v.array(v.string()), v.array(v.number())],
  ["another limit", v.pipe(v.string(), v.maxLength(1)), v.pipe(v.string(), v.maxLength(2))],
  ["another default", v.optional(v.number(), 1), v.optional(v.number(), 2)],
  ["a new value in a list", v.picklist(["a"]), v.picklist(["a", "b"])],
  ["a new member of a variant", oneOf(member("a")), oneOf(member("a"), member("b"))],
  ["a change inside a member", oneOf(member("a")), oneOf(member("a", { size: v.number() }))],
  ["another order of members", oneOf(member("a"), member("b")), oneOf(member("b"), oneOf(member("a"))), false],
]) {
  test(`${what} ${isChange ? "needs a" : "needs no"} new version`, () => {
    const changes = findUnversionedChanges(build(1, { frame: before }), build(1, { frame: after }));
    assert.equal(changes.length > 0, isChange);
  });
}
