import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { fetchChannel, RateLimiter } from "../../../src/edge/discord/api/rest.ts";
import { timeouts } from "../../../src/edge/runtime/timeouts.ts";

test("however calls come, they leave in order, and no second has more than Discord allows", () => {
  const gaps = fc.array(fc.oneof({ arbitrary: fc.nat(20), weight: 30 }, { arbitrary: fc.nat(3_000), weight: 1 }), {
    maxLength: 300,
    size: "max",
  });
  fc.assert(
    fc.property(gaps, (pauses) => {
      const pace = new RateLimiter();
      let now = 1_000;
      const sent = pauses.map((pause) => (now += pause) + pace.reserve(now, 50));
      sent.forEach((at, index) =>
        assert.ok(at >= (sent[index - 1] ?? 0) && at - (sent[index - 50] ?? -Infinity) > 1_100),
      );
    }),
    { seed: 1 },
  );
});

test("a few calls at once do not wait", () => {
  const pace = new RateLimiter();
  assert.deepEqual(new Set(Array.from({ length: 10 }, () => pace.reserve(1_000, 50))), new Set([0]));
});

test("however long calls are held up on their way, no second at Discord has more than it allows", () => {
  const trips = fc.array(fc.record({ there: fc.nat(1_500), back: fc.nat(200) }), { minLength: 120, maxLength: 200 });
  fc.assert(
    fc.property(trips, (calls) => {
      const pace = new RateLimiter();
      let now = 1_000;
      const arrivals = calls.map(({ there, back }) => {
        for (let wait; (wait = pace.windowDelay(now, 50)) > 0;) now += wait;
        pace.startCall(now, 10_000)(now + there + back);
        return now + there;
      });
      arrivals.sort((a, b) => a - b);
      arrivals.forEach((at, index) => assert.ok(at - (arrivals[index - 50] ?? -Infinity) >= 1_000));
    }),
    { seed: 1 },
  );
});

test("a call whose object died stops counting a second after its timeout", () => {
  const pace = new RateLimiter();
  pace.startCall(0, 10_000);
  assert.deepEqual([pace.windowDelay(10_999, 1), pace.windowDelay(11_000, 1)], [1, 0]);
});

test("a lookup that gets a 429 fails only when Discord's pause is over, so that its repeat is not refused too", async (t) => {
  const limited = { message: "Slow down", retry_after: 4.5, global: false };
  t.mock.method(globalThis, "fetch", async () => Response.json(limited, { status: 429 }));
  const pause = Promise.withResolvers();
  t.mock.method(globalThis, "setTimeout", (done, ms) => {
    if (ms !== timeouts.discordCallMs) pause.resolve({ done, ms });
  });
  const lookup = fetchChannel({ DISCORD_API_URL: "http://127.0.0.1", TILLER_DISCORD_RATE: 50 }, "1");
  const { done, ms } = await pause.promise;
  assert.equal(ms, 4_500);
  done();
  await assert.rejects(lookup, /limited/);
});
