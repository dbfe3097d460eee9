import assert from "node:assert/strict";
import { test } from "node:test";
import { hideLocations, makePublic } from "../../../src/features/live-check/cli/report.ts";

test("the live check's report hides what is private, and keeps what explains a failure", () => {
  const cases = [
    ["The edge at https://pi.ada.workers.dev did not answer.", "The edge at [address] did not answer."],
    ["See https://cdn.example/a?ex=1&hm=2f.", "See [address]."],
    ["ada@example.com has no credit", "[address] has no credit"],
    ["connect ECONNREFUSED 10.0.0.7:8080", "connect ECONNREFUSED [address]"],
    ["ENOENT: '/home/ada/app/.env'", "ENOENT: '[path]'"],
    ["thread 1586483077570363392", "thread [id]"],
    ["Incorrect key: sk-proj-ab************wxyz.", "Incorrect key: [hidden]."],
    ["a \u001b[31mknown\u001b[0m secret\non two lines", "a [hidden] on two lines"],
    [
      "403, code 160004: raise TILLER_MAX_SESSIONS, or use /login",
      "403, code 160004: raise TILLER_MAX_SESSIONS, or use /login",
    ],
  ];
  for (const [text, expected] of cases)
    assert.equal(
      makePublic(text, (each) => each.replace("known secret", "[hidden]")),
      expected,
    );
  assert.equal(hideLocations("acme/large-model-4-20250514"), "acme/large-model-4-20250514");
  assert.equal(hideLocations("arn:aws:bedrock:eu:123456789012:profile"), "arn:aws:bedrock:eu:[id]:profile");
});
