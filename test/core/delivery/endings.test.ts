import assert from "node:assert/strict";
import { test } from "node:test";
import { pauseMsOf } from "../../../src/edge/conversation/endings.ts";
import { classifyError, classifyRun } from "../../../src/worker/session/endings.ts";

const NOW = Date.UTC(2026, 0, 1);
const MINUTE = 60_000;

test("a provider's error gets its reason, and the time that it asks to wait", () => {
  for (const [text, reason, waitMs] of [
    ['401 {"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}', "login"],
    ["No API key found for anthropic.\n\nUse /login to log in. See:\n  /opt/pi/docs/providers.md", "login"],
    ['400 {"error":{"message":"Could not process image"}}', "refused"],
    ["Provider finish_reason: content_filter", "refused"],
    ['400 {"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}', "too-long"],
    ['400 {"error":{"message":"Your credit balance is too low"}}', "billing"],
    ['429 {"error":{"code":"insufficient_quota"}}', "billing"],
    ['400 {"error":{"type":"invalid_request_error","message":"You\'re out of extra usage."}}', "billing"],
    ["400 Third-party apps now draw from your extra usage, not your plan limits.", "billing"],
    ["400 Budget has been exceeded! Current cost: 12.1", "billing"],
    ["403 Your team does not have any credits yet.", "billing"],
    ['400 {"error":{"code":"Arrearage","message":"Access denied."}}', "billing"],
    ["400 This organization has been disabled.", "login"],
    ["400 gpt-9 is not a valid model ID", "model"],
    ["400 Your organization must be verified to use this model.", "model"],
    ["404 The model `gpt-9` does not exist", "model"],
    ["502 <html><title>Bad gateway</title></html>", "server"],
    ["Connection error.", "network"],
    ["429 Rate limit reached. Please try again in 1.5s.", "rate-limit", 1_500],
    ["429 Rate limit reached. Please try again in 7m12s.", "usage-limit", 432_000],
    ["You have hit your ChatGPT usage limit (plus plan). Try again in ~143 min.", "usage-limit", 143 * MINUTE],
    ["Weekly limit reached. Resets in 2 days, 3 hours and 5 minutes", "usage-limit", (51 * 60 + 5) * MINUTE],
    ["429 Quota exceeded. It will reset at 2026-01-01T02:00:00Z", "usage-limit", 120 * MINUTE],
    [`usage limit reached|${NOW / 1000 + 600}`, "usage-limit", 10 * MINUTE],
    ['429 {"error":{"type":"usage_limit_reached","resets_in_seconds":3600}}', "usage-limit", 60 * MINUTE],
    ["Monthly usage limit reached", "usage-limit"],
    ["429 You exceeded your current quota, check your plan and billing. Please retry in 34s.", "rate-limit", 34_000],
    [
      "You have reached your usage limits. You will regain access on 2026-01-01 at 03:00 UTC.",
      "usage-limit",
      180 * MINUTE,
    ],
    ["You are out of messages. Try again in an hour.", "usage-limit", 60 * MINUTE],
    ["Limit reached. Try again in 1,440 minutes", "usage-limit", 1_440 * MINUTE],
    ["429 Too many requests, retry in 1 week", "usage-limit", 7 * 1_440 * MINUTE],
    ["429 Retry-After: Thu, 01 Jan 2026 02:00:00 GMT", "usage-limit", 120 * MINUTE],
    ["429 Rate limit exceeded: free-models-per-day", "usage-limit"],
    ['429 {"error":{"code":"1308","message":"已达到 5 小时的使用上限。"}}', "usage-limit"],
    ["400 The input token count (1196265) exceeds the maximum number of tokens allowed", "too-long"],
    ["400 Please reduce the length of the messages", "too-long"],
    ["403 Your input was flagged by moderation", "refused"],
    ["503 Authentication service unavailable", "server"],
    ["Request timed out after 500 ms", "network"],
    ["getaddrinfo ENOTFOUND api.example", "network"],
    ["Expected a value", "unknown"],
    ["500 internal error, try again in 5 min", "server"],
    ["the moon is in the wrong phase", "unknown"],
    ["", "unknown"],
  ]) {
    const outcome = classifyError(text, NOW);
    assert.deepEqual([outcome.reason, outcome.waitMs], [reason, waitMs], text);
    assert.doesNotMatch(outcome.cause, /[{}<]|\/opt\//, text);
  }
});

test("each stop reason has its own outcome", () => {
  const ending = (stopReason, text, more = {}) => {
    const lastReply = { stopReason, content: [{ type: "text", text }], errorMessage: text };
    const outcome = classifyRun({ wasAborted: false, lastReply, hasPostedResult: false, ...more }, NOW);
    return outcome.reason ?? outcome.kind;
  };
  assert.deepEqual(
    ["stop", "length", "toolUse", "pending", "deferred", "aborted", "error"].map((reason) => ending(reason, "text")),
    ["done", "cut-off", "unfinished", "unfinished", "unfinished", "stopped", "unknown"],
  );
  assert.equal(ending("stop", " \n"), "empty");
  assert.equal(ending("toolUse", "", { hasPostedResult: true }), "done");
  assert.equal(ending("error", "500", { wasAborted: true }), "stopped");
  assert.equal(ending("error", "usage limit", { wasAborted: true }), "usage-limit");
});

test("a pause lasts as long as the provider asks, and grows if the limit keeps coming back", () => {
  const minutes = (waitMs) => [0, 1, 2, 20].map((limits) => pauseMsOf(waitMs, limits) / MINUTE);
  assert.deepEqual(minutes(MINUTE / 2), [0.5, 1, 2, 360]);
  assert.deepEqual(minutes(undefined), [15, 30, 60, 360]);
  assert.deepEqual(minutes(600 * MINUTE), [600, 600, 600, 600]);
});
