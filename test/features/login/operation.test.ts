import assert from "node:assert/strict";
import { test } from "node:test";
import { createLoginHandler } from "../../../src/features/login/worker/supervisor.ts";

test("each answer gives a login another 13 minutes", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const wait = (minutes) => t.mock.timers.tick(minutes * 60_000);
  const cancellations = [];
  const methods = ["oauth", "api_key"].map((type) => ({ type, label: type }));
  const calls = {
    listLoginProviders: async () => [{ id: "acme", name: "Acme", methods }],
    startLogin: async () => {},
    async nextLoginEvent() {
      wait(12);
      assert.deepEqual(cancellations, []);
      wait(1);
      return { kind: "done" };
    },
  };
  const operation = {
    show() {},
    cancel: (reason) => cancellations.push(reason),
    async askChoice() {
      wait(10);
      return 0;
    },
  };
  await createLoginHandler({ withHelper: (use) => use(calls), onLoggedIn: async () => "a model" })("", operation);
  assert.deepEqual(cancellations, ["Nothing happened for 13 minutes. Use /login again."]);
});
