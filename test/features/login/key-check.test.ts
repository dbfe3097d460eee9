// The check of a new API key.
import assert from "node:assert/strict";
import { test } from "node:test";
import { classifyKeyError } from "../../../src/features/login/worker/index.ts";

test("the error of a trial request says whether its key is wrong", () => {
  for (const [text, kind] of [
    ["401 Incorrect key", "refused"],
    ['400 {"error":{"message":"API key not valid. Please pass a valid API key."}}', "refused"],
    ["400 Your credit balance is too low", "accepted"],
    ["429 Rate limit reached", "accepted"],
    ["403 Project does not have access to model x", "unknown"],
    ["503 Overloaded", "unknown"],
    ["Connection error.", "unknown"],
  ])
    assert.equal(classifyKeyError(text).kind, kind, text);
});
