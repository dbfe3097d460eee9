import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { migrate, openStorage, SqliteStore } from "../../../src/edge/runtime/storage.ts";
import { newStorage } from "../../support/sql-storage.ts";

const change = fc.record({
  table: fc.constantFrom("inbox", "posts"),
  key: fc.constantFrom("a", "b", "c d", "buffer"),
  size: fc.constantFrom(null, null, 1, 3_000, 9_000),
});

test("across reloads, every read gives the last commit, and a deleted value is nowhere in storage", () => {
  const commits = fc.array(fc.uniqueArray(change, { selector: ({ table, key }) => table + key }), { maxLength: 20 });
  const check = (all) => {
    const [storage, expected] = [newStorage(), { inbox: {}, posts: {} }];
    let store = openStorage(storage);
    for (const [index, changes] of all.entries()) {
      const rows = changes.map(({ table, key, size }) => {
        const value = size === null ? undefined : `<${table} ${key}>${"x".repeat(size + index)}`;
        expected[table][key] = value;
        if (size === null) delete expected[table][key];
        return { table, key, value };
      });
      store.commit(rows);
      if (index % 3 === 0) store = openStorage(storage);
      for (const { table, key, value } of rows) {
        assert.equal(store.read(table, key), value);
        assert.equal(storage.text().includes(`<${table} ${key}>`), value !== undefined);
      }
      for (const table of ["inbox", "posts"])
        assert.deepEqual(Object.fromEntries(store.readAll(table)), expected[table]);
    }
  };
  fc.assert(fc.property(commits, check), { seed: 1, numRuns: 60 });
});

test("a commit of several small rows writes one", () => {
  const storage = newStorage();
  const store = openStorage(storage);
  const before = storage.written();
  store.commit(["a", "b", "c"].map((key) => ({ table: "posts", key, value: { key } })));
  assert.equal(storage.written() - before, 1);
});

test("rows of format 1 stay readable, and a release that reads only format 1 then refuses them", () => {
  const storage = newStorage();
  const first = new SqliteStore(storage);
  migrate(first, []);
  first.commit([{ table: "inbox", key: "1", value: { text: "hello" } }]);
  assert.deepEqual(openStorage(storage).read("inbox", "1"), { text: "hello" });
  assert.throws(() => migrate(first, []), /from a newer pi-tiller \(format 3;/);
});
