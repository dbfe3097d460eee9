// Every row and frame that a release wrote goes through the current schemas and format-names.ts, and comes out unchanged.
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
import { EDGE_CAPABILITIES, supports, WORKER_CAPABILITIES } from "../../src/protocol/capabilities.ts";
import { encodeFrame, parseFrame } from "../../src/protocol/codec.ts";
import { hubFrameSchema, machineFrameSchema } from "../../src/protocol/control.ts";
import { storedName, translateRow } from "../../src/protocol/format-names.ts";
import { threadFrameSchema, workerFrameSchema } from "../../src/protocol/frames.ts";
import { parseJobResult } from "../../src/protocol/jobs.ts";
import { unbuffered } from "./object-files.ts";
import { RELEASES } from "./recording.ts";

const CORES = {
  Thread: () => new ThreadCore({ now: () => 0 }, discordThreadView({})),
  Hub: () => new HubCore({}, discordOpeningsView({})),
  Gateway: () => new GatewayCore({}),
};

const FRAME_SCHEMAS = {
  control: { edge: hubFrameSchema, worker: machineFrameSchema },
  thread: { edge: threadFrameSchema, worker: workerFrameSchema },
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

function parsedFrames(commit) {
  return linesOf(commit, "frames.jsonl")
    .filter(({ frame }) => frame)
    .map(({ socket, from, frame }) => {
      const schema = FRAME_SCHEMAS[socket === "control" ? "control" : "thread"][from];
      return { socket, from, recorded: frame, frame: parseFrame(schema, JSON.stringify(frame)) };
    });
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

  test(`every frame of ${commit} is understood, and is encoded as it was`, () => {
    const jobs = new Map();
    for (const { recorded, frame } of parsedFrames(commit)) {
      assert.partialDeepStrictEqual(JSON.parse(encodeFrame(frame)), withoutUnusedFields(recorded));
      if (frame.job) jobs.set(frame.id, frame.job.kind);
      for (const { id, result } of (frame.events ?? []).filter((event) => event.result))
        assert.deepEqual(parseJobResult(jobs.get(id), result)?.result, result);
    }
    assert.ok(jobs.size > 0);
  });
}

test("a peer that announces nothing is taken to support exactly what 52bb2e4 was seen to receive", () => {
  const seen = parsedFrames("52bb2e4").flatMap(({ socket, from, frame }) => [
    socket !== "control" && `frame:${frame.type}`,
    socket === "control" && from === "edge" && `control:${frame.type}`,
    frame.job && `job:${frame.job.kind}`,
    frame.query && `query:${frame.query.queryName}`,
    ...(frame.events ?? []).flatMap(({ kind, question }) => [`event:${kind}`, question && `question:${question.kind}`]),
  ]);
  const assumed = [...EDGE_CAPABILITIES, ...WORKER_CAPABILITIES].filter((each) => supports(undefined, each));
  assert.deepEqual(new Set(assumed), new Set(seen.filter(Boolean)));
});
