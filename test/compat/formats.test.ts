// Every row that a release wrote is migrated, and then read by the current schemas with nothing left out.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as v from "valibot";
import { GatewayCore } from "../../src/edge/discord/gateway/core.ts";
import { DiscordHub } from "../../src/edge/discord/views/hub.ts";
import { DiscordThread } from "../../src/edge/discord/views/thread.ts";
import { Ledger } from "../../src/edge/runtime/ledger.ts";
import { openStorage, SqliteStore } from "../../src/edge/runtime/storage.ts";
import { Proposals } from "../../src/features/landing/edge/api.ts";
import { edgeFeatures } from "../support/edge-features.ts";
import { newStorage } from "../support/sql-storage.ts";
import { unbuffered } from "./object-files.ts";
import { RELEASES } from "./recording.ts";

/** A feature declares its state in a Thread at its first use. Each step uses all of it, apart from these two. */
class WholeThread extends DiscordThread {
  constructor() {
    super({ store: openStorage(newStorage()), now: () => 0, setAlarm() {} }, edgeFeatures);
    this.perform("1", { id: "1", person: { id: "1" } }, ({ featureThread, hooks }) => {
      featureThread().use(Proposals);
      hooks.findAttentionState();
      return { kind: "nothing" };
    });
  }
}

const CORES = {
  Thread: () => new WholeThread(),
  Hub: () => new DiscordHub({}, edgeFeatures),
  Gateway: () => new GatewayCore({}),
};

/** The fields that features keep on a message in the inbox, whose own schema lets any unknown field through. */
const FEATURE_FIELDS = { typedCommand: v.optional(v.string()), transcribeEpoch: v.optional(v.number()) };

/** Fields that 52bb2e4 wrote and never read, and the text that 8195057 proposed for a pull request, which each diff replaces. */
const UNUSED_FIELDS = ["ownerName", "flags", "endpoint", "callId", "pullRequest"];

function linesOf(commit, name) {
  const text = readFileSync(join(import.meta.dirname, "fixtures", commit, name), "utf8");
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

function withoutUnusedFields(value) {
  return JSON.parse(JSON.stringify(value, (key, inner) => (UNUSED_FIELDS.includes(key) ? undefined : inner)));
}

/** The schemas that an object's core declares, by the name of each table, and of each row of cells. */
function schemasOf(t, className) {
  const [table, cell] = ["table", "cell"].map((method) => t.mock.method(Ledger.prototype, method));
  CORES[className]();
  t.mock.restoreAll();
  const declared = ({ mock }) => mock.calls.map(({ arguments: [name, schema] }) => [name, schema]);
  const cells = [...Map.groupBy(declared(cell), ([key]) => key)].map(([key, parts]) => {
    const fields = parts.flatMap(([, schema]) => Object.entries(schema.entries));
    assert.equal(new Map(fields).size, fields.length, `two parts of the row "${key}" write the same field`);
    return [`cells/${key}`, v.object(Object.fromEntries(fields))];
  });
  const tables = declared(table).map(([name, schema]) => [
    name,
    name === "inbox" ? v.object({ ...schema.entries, ...FEATURE_FIELDS }) : schema,
  ]);
  return new Map([...tables, ...cells]);
}

/** Stores the rows as they are, and opens the storage. `migrated` is what its SQLite table then holds. */
function open(rows) {
  const storage = newStorage();
  const sqlite = new SqliteStore(storage);
  sqlite.commit(rows.map(({ tbl, key, value }) => ({ table: tbl, key, value })));
  const before = storage.written();
  const store = openStorage(storage);
  const migrated = [...sqlite.scan()].map(({ table, key, value }) => ({ tbl: table, key, value }));
  return { storage, store, migrated: unbuffered(migrated), written: storage.written() - before };
}

const formatRow = (value) => ({ tbl: "cells", key: "format", value });

/** The values in a row that no migration renames or removes. */
function leavesOf(value, name) {
  if (["type", "kind", "phase", "revoked", "capabilities"].includes(name)) return [];
  if (typeof value !== "object" || value === null) return [value];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, key));
}

/** Every value that a property of one of these names has, at any depth. */
function findAll(value, ...names) {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) =>
    names.includes(name) ? (inner ?? []) : findAll(inner, ...names),
  );
}

/** Each row of that release, apart from the format's, with what the migrations make of it. */
function migrateEachRow(commit) {
  const rows = ["storage.jsonl", "transient-rows.jsonl"].flatMap((name) => linesOf(commit, name));
  const format = rows.find(({ key }) => key === "format");
  const isData = ({ key }) => key !== "format";
  return rows.filter(isData).map((row) => [unbuffered([row]), open([format, row]).migrated.filter(isData)]);
}

for (const commit of RELEASES) {
  test(`every button that ${commit} stored gets the label and style of its action, and has a handler`, () => {
    const declared = Object.assign({}, ...edgeFeatures.all.map(({ buttons }) => buttons));
    const [before, after] = [0, 1].map((side) =>
      findAll(
        migrateEachRow(commit).map((pair) => pair[side]),
        "buttons",
        "pageButtons",
      ),
    );
    assert.ok(before.length > 10);
    const expected = before.map((button) => ({ ...declared[button.action](button.target), ...button }));
    assert.deepEqual(new Set(after), new Set(expected));
    for (const { action } of after) assert.ok(edgeFeatures.handlerFor({ kind: "button", name: action }), action);
  });

  test(`every job that ${commit} stored is read whole by its feature's contract`, () => {
    const jobs = findAll(
      migrateEachRow(commit).map(([, after]) => after),
      "job",
    );
    assert.ok(jobs.length > 0);
    for (const { kind, ...input } of jobs)
      assert.partialDeepStrictEqual(v.parse(edgeFeatures.jobs.get(kind).input, input), input);
  });

  for (const className of Object.keys(CORES)) {
    test(`every ${className} row of ${commit} is read whole`, (t) => {
      const schemas = schemasOf(t, className);
      const [stored, transient] = ["storage.jsonl", "transient-rows.jsonl"].map((name) =>
        linesOf(commit, name).filter((row) => row.class === className),
      );
      const format = stored.find(({ key }) => key === "format");
      const objects = [
        ...Map.groupBy(stored, ({ name }) => name).values(),
        ...transient.map((row) => [format, row].filter((each) => each === format || each.key !== "format")),
      ];
      assert.ok(transient.length > 0);
      for (const rows of objects) {
        const [before, after] = [unbuffered(rows), open(rows).migrated].map((all) =>
          all.filter(({ key }) => key !== "format"),
        );
        assert.equal(after.length, before.length);
        const leaves = (all) => all.flatMap(({ value }) => leavesOf(value));
        const kept = new Set(leaves(after));
        for (const leaf of leaves(before)) assert.ok(kept.has(leaf), `the migration lost ${leaf}`);
        for (const { tbl, key, value } of after) {
          const schema = schemas.get(tbl === "cells" ? `cells/${key}` : tbl);
          assert.ok(schema, `nothing reads ${tbl}/${key}`);
          // A later release may add fields with defaults, but must keep every field that was stored.
          assert.partialDeepStrictEqual(v.parse(schema, value), withoutUnusedFields(value));
        }
      }
    });
  }
}

test("a row of format 2 is renamed once, and the write buffer's version of it wins", () => {
  const { store, storage, migrated } = open([
    formatRow(2),
    { tbl: "cells", key: "head", value: { orders: 1 } },
    { tbl: "seen", key: "1", value: { kind: "wake", messageCount: 5 } },
    { tbl: "cells", key: "buffer", value: [["cells", "head", { orders: 2 }]] },
  ]);
  assert.deepEqual(
    migrated.map(({ tbl, key }) => `${tbl}/${key}`),
    ["cells/format", "cells/record", "responses/1"],
  );
  for (const each of [store, openStorage(storage)]) {
    assert.deepEqual(each.read("cells", "record"), { requestCount: 2 });
    assert.deepEqual(each.read("responses", "1"), { kind: "system", messages: 5 });
  }
});

test("a Thread's reports about pi's schedules move to a table of their own, and its outcomes stay", () => {
  const reports = ["outcome", "schedule", "schedule-changes"].map((kind) => ({
    tbl: "hub-reports",
    key: kind,
    value: { kind },
  }));
  assert.deepEqual(
    open([formatRow(2), ...reports]).migrated.map(({ tbl, key }) => `${tbl}/${key}`),
    ["cells/format", "hub-reports/outcome", "schedule-reports/schedule", "schedule-reports/schedule-changes"],
  );
});

test("in a large object every row is migrated, and only those that change are written", () => {
  const many = (tbl, value) => Array.from({ length: 1_000 }, (_, key) => ({ tbl, key: String(key), value }));
  const { store, written } = open([formatRow(2), ...many("files", "AAAA"), ...many("inbox", { cameAt: 1 })]);
  assert.deepEqual(
    store.readAll("inbox").map(([, value]) => value),
    Array(1_000).fill({ receivedAt: 1 }),
  );
  assert.deepEqual([store.readAll("files").length, written], [1_000, 1_001]);
});

test("a new field, tag or table has its own name in storage, even one that format 2 used for something else", () => {
  const { store, storage } = open([formatRow(2)]);
  const row = { table: "gaps", key: "1", value: { order: 1, inner: { kind: "wake", order: 2 } } };
  store.commit([row]);
  assert.deepEqual(new SqliteStore(storage).read("cells", "buffer"), [[row.table, row.key, row.value]]);
  assert.deepEqual(openStorage(storage).read("gaps", "1"), row.value);
});
