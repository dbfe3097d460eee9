// A peer refuses a frame with a value that its schema does not list, and the sender then reconnects and repeats it.
// Capabilities prevent that for new frames, events, questions, jobs and queries. This test prevents it for the rest.
import assert from "node:assert/strict";
import { test } from "node:test";
import { supports } from "../../src/protocol/capabilities.ts";
import { machineFrameSchema } from "../../src/protocol/control.ts";
import { threadFrameSchema, workerFrameSchema } from "../../src/protocol/frames.ts";
import { JOBS } from "../../src/protocol/jobs.ts";

/** The capability category of the tag at each of these paths. */
const ANNOUNCED = { type: "frame", "events.kind": "event", "events.question.kind": "question", "job.kind": "job" };

/** Add a value here only once its sender checks that the peer can receive it. */
const RELEASED = {
  // "unsandboxed" only answers the question "sandbox-failed", so it goes to no worker that lacks it.
  "decision.button":
    "yes no pick cancel write once always deny more halt trust distrust later install never retry skip unsandboxed",
  "setup.origin.kind": "fork terminal",
  mode: "recall abort clear",
  // An edge that lacks this field ignores it.
  "events.sessionInfo.sandbox": "on off unavailable",
  "events.how": "answered withdrawn stopped",
  "events.outcome.kind": "done stopped failed",
  "events.activity.steps.state": "running done failed",
  "activity.steps.state": "running done failed",
  "control.type": "query-result operation",
  "control.view.state": "running done failed cancelled",
  "result.kind": "model cap compacted exported forked opened diff committed pushed merged conflict",
  "result.files.how": "new changed deleted",
  "result.firstPage.change.how": "new changed deleted",
  "result.offers": "commit push merge",
};

/** Lists `[path, value]` for each fixed value that a peer of the first release could be sent. */
function valuesOf(schema, path) {
  const at = (name) => (path ? `${path}.${name}` : name);
  // A peer reads any value of such a field.
  if ("fallback" in schema) return [];
  switch (schema.type) {
    case "literal":
      return path in ANNOUNCED ? [] : [[path, schema.literal]];
    case "picklist":
      return schema.options.map((value) => [path, value]);
    case "object":
      return Object.entries(schema.entries).flatMap(([name, inner]) => valuesOf(inner, at(name)));
    case "variant": {
      const category = ANNOUNCED[at(schema.key)];
      const isSent = ({ entries }) => !category || supports(undefined, `${category}:${entries[schema.key].literal}`);
      return schema.options.filter(isSent).flatMap((inner) => valuesOf(inner, path));
    }
    default:
      return (schema.options ?? schema.items ?? [schema.item ?? schema.wrapped ?? []].flat()).flatMap((inner) =>
        valuesOf(inner, path),
      );
  }
}

test("no value is added to a released frame or job result without a capability", () => {
  const releasedJobs = Object.entries(JOBS).filter(([name]) => supports(undefined, `job:${name}`));
  const values = [
    ...valuesOf(threadFrameSchema, ""),
    ...valuesOf(workerFrameSchema, ""),
    ...valuesOf(machineFrameSchema, "control"),
    ...releasedJobs.flatMap(([, { result }]) => valuesOf(result, "result")),
  ];
  const byPath = [...Map.groupBy(values, ([path]) => path)];
  assert.deepEqual(
    Object.fromEntries(byPath.map(([path, found]) => [path, [...new Set(found.map(([, value]) => value))].join(" ")])),
    RELEASED,
  );
});
