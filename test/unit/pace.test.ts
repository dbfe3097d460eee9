import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { Pace } from "../../src/edge/discord/pace.ts";

test("however calls come, they leave in order, and no second has more than Discord allows", () => {
  const gaps = fc.array(fc.oneof({ arbitrary: fc.nat(20), weight: 30 }, { arbitrary: fc.nat(3_000), weight: 1 }), {
    maxLength: 300,
    size: "max",
  });
  fc.assert(
    fc.property(gaps, (pauses) => {
      const pace = new Pace();
      let now = 1_000;
      const sent = pauses.map((pause) => (now += pause) + pace.book(now, 50));
      sent.forEach((at, index) =>
        assert.ok(at >= (sent[index - 1] ?? 0) && at - (sent[index - 50] ?? -Infinity) > 1_100),
      );
    }),
    { seed: 1 },
  );
});

test("a few calls at once do not wait", () => {
  const pace = new Pace();
  assert.deepEqual(new Set(Array.from({ length: 10 }, () => pace.book(1_000, 50))), new Set([0]));
});
