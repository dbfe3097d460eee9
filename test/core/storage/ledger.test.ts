import assert from "node:assert/strict";
import { test } from "node:test";
import * as v from "valibot";
import { Ledger } from "../../../src/edge/runtime/ledger.ts";

function ledgerOn(rows) {
  const commits = [];
  const ledger = new Ledger({
    read: (table, key) => rows[`${table}/${key}`],
    commit(changes) {
      commits.push(changes);
      for (const { table, key, value } of changes) rows[`${table}/${key}`] = value;
    },
  });
  const counter = (name) => ledger.cell("shared", v.object({ [name]: v.optional(v.number(), 0) }));
  return { ledger, commits, a: counter("a"), b: counter("b") };
}

test("cells that share a row cost one write, and keep the row's other fields", () => {
  const { ledger, commits, a, b } = ledgerOn({ "cells/shared": { a: 1, fromNewerRelease: true } });
  ledger.transaction(() => {
    a.update({ a: a.value.a + 1 });
    b.update({ b: b.value.b + 1 });
  });
  assert.deepEqual(commits, [[{ table: "cells", key: "shared", value: { a: 2, b: 1, fromNewerRelease: true } }]]);
});

test("a failed transaction leaves nothing in memory that a later one could write", () => {
  const { ledger, commits, a, b } = ledgerOn({});
  const failing = () => {
    a.update({ a: 5 });
    throw new Error("failed");
  };
  assert.throws(() => ledger.transaction(failing), /failed/);
  ledger.transaction(() => b.update({ b: 1 }));
  assert.deepEqual([a.value, commits], [{ a: 0 }, [[{ table: "cells", key: "shared", value: { b: 1 } }]]]);
});

test("a row that does not fit its schema is named in the error, and not quoted", () => {
  const { ledger } = ledgerOn({ "notes/1": { count: "private text" } });
  const notes = ledger.table("notes", v.object({ count: v.number() }));
  assert.throws(() => notes.get("1"), { message: 'The stored row notes/1 is not valid at "count".' });
});

test("a deferrable change waits only while another transaction is expected, and never delays another change", () => {
  const { ledger, commits, a, b } = ledgerOn({});
  const written = () => commits.splice(0).map(([{ value }]) => value);
  const defer = (value) => {
    ledger.deferrable(() => a.update({ a: value }));
    ledger.expectAnother();
  };
  ledger.transaction(() => defer(1));
  assert.deepEqual([a.value, written()], [{ a: 1 }, []]);
  ledger.transaction(() => {});
  assert.deepEqual(written(), [{ a: 1 }]);
  ledger.transaction(() => {
    b.update({ b: 1 });
    defer(2);
  });
  assert.deepEqual(written(), [{ a: 2, b: 1 }]);
  ledger.transaction(() => ledger.deferrable(() => a.update({ a: 3 })));
  assert.deepEqual(written(), [{ a: 3, b: 1 }]);
});
