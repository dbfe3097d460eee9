// Every row that a release wrote goes through the current schemas and format-names.ts, and comes out unchanged.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as v from "valibot";
import { ThreadCore } from "../../src/edge/conversation/core.ts";
import { GatewayCore } from "../../src/edge/discord/gateway/core.ts";
import { discordOpeningsView } from "../../src/edge/discord/views/openings.ts";
import { discordThreadView } from "../../src/edge/discord/views/thread.ts";
import { HubCore } from "../../src/edge/hub/core.ts";
import { Ledger } from "../../src/edge/runtime/ledger.ts";
import { storedName, translateRow } from "../../src/protocol/format-names.ts";
import { unbuffered } from "./object-files.ts";
import { RELEASES } from "./recording.ts";

const CORES = {
  Thread: () => new ThreadCore({ now: () => 0 }, discordThreadView({})),
  Hub: () => new HubCore({}, discordOpeningsView({})),
  Gateway: () => new GatewayCore({}),
};

/** Fields that 52bb2e4 wrote and never read. */
const UNUSED_FIELDS = ["ownerName", "flags", "endpoint", "callId"];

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

/** The schemas that an object's core declares, by the stored name of each table, and of each row of cells. */
function schemasOf(t, className) {
  const [table, cell] = ["table", "cell"].map((method) => t.mock.method(Ledger.prototype, method));
  CORES[className]();
  t.mock.restoreAll();
  const declared = ({ mock }) => mock.calls.map(({ arguments: [name, schema] }) => [storedName(name), schema]);
  const cells = [...Map.groupBy(declared(cell), ([key]) => key)].map(([key, parts]) => {
    const fields = parts.flatMap(([, schema]) => Object.entries(schema.entries));
    assert.equal(new Map(fields).size, fields.length, `two parts of the row "${key}" write the same field`);
    return [`cells/${key}`, v.object(Object.fromEntries(fields))];
  });
  return new Map([...declared(table), ...cells]);
}

for (const commit of RELEASES) {
  for (const className of Object.keys(CORES)) {
    test(`every ${className} row of ${commit} is read whole`, (t) => {
      const schemas = schemasOf(t, className);
      const rows = [...unbuffered(linesOf(commit, "storage.jsonl")), ...linesOf(commit, "transient-rows.jsonl")].filter(
        (row) => row.class === className && row.key !== "format",
      );
      assert.ok(rows.length > 0);
      for (const { tbl, key, value } of rows) {
        const schema = schemas.get(tbl === "cells" ? `cells/${key}` : tbl);
        assert.ok(schema, `nothing reads ${tbl}/${key}`);
        const parsed = translateRow(v.parse(schema, translateRow(value)));
        // A later release may add fields with defaults, but must keep every field that was stored.
        assert.partialDeepStrictEqual(parsed, withoutUnusedFields(value));
      }
    });
  }
}
