// Details of Discord's API that the stand-in cannot enforce by itself.
import assert from "node:assert/strict";
import { test } from "node:test";
import { RateLimiter } from "../../../src/edge/discord/api/rest.ts";
import { classifyResponse } from "../../../src/edge/discord/api/requests.ts";
import { parseInteraction } from "../../../src/edge/discord/interactions/interaction.ts";
import { nextPost } from "../../../src/edge/discord/outbox/plan.ts";
import { USER_AGENT } from "../../../src/protocol/version.ts";
import { registerSecrets } from "../../../src/worker/secrets/known.ts";
import { redactUnfinished } from "../../../src/worker/secrets/redact.ts";
import { runUntilIdle } from "../../simulation/schedule.ts";
import { World } from "../../simulation/world.ts";

test("a JSON 429 without a time, and a 403 with code 40333, pause every call as a block of the address does", () => {
  for (const [status, json] of [
    [429, { code: 0, message: "You are being blocked" }],
    [403, { code: 40333, message: "internal network error" }],
  ])
    assert.deepEqual(
      classifyResponse(status, () => null, JSON.stringify(json)),
      { kind: "limited", pauseMs: 60_000, isGlobal: true },
    );
});

test("previews yield while Discord has told the bot to pause", () => {
  const limiter = new RateLimiter();
  limiter.holdUntil(5_000);
  assert.deepEqual([limiter.isCongested(4_999, 50), limiter.isCongested(5_000, 50)], [true, false]);
});

test("a form's value may be null, and the User-Agent has a URL", () => {
  const data = { custom_id: "deny:1", components: [{ component: { value: null } }] };
  const form = {
    type: 5,
    id: "1",
    application_id: "2",
    token: "t",
    channel: { id: "3", type: 11 },
    user: { id: "4", username: "you" },
    data,
  };
  assert.equal(parseInteraction(JSON.stringify(form), 0).text, "");
  assert.match(USER_AGENT, /^DiscordBot \(https:\/\/\S+, [\d.]+\)$/);
});

test("a heartbeat carries the sequence number that a resume would use", () => {
  const world = new World({ hasGateway: true });
  const [sent, { discordGateway }] = [[], world];
  const dial = discordGateway.dial.bind(discordGateway);
  discordGateway.dial = (events) => {
    const socket = dial(events);
    return { ...socket, send: (frame) => (sent.push(frame), socket.send(frame)) };
  };
  runUntilIdle(world);
  discordGateway.dispatch("TYPING_START", {});
  discordGateway.socket.frames.push({ op: 1 });
  runUntilIdle(world);
  discordGateway.cut();
  runUntilIdle(world);
  assert.equal(sent.find(({ op }) => op === 1).d, sent.find(({ op }) => op === 6).d.seq);
});

test("an answer passes a backlog of receipts, and a post that waits holds up only its own channel", () => {
  const post = (key, seq, more) => ({
    key,
    seq,
    to: { kind: "channel", id: "1" },
    messageId: null,
    notBefore: 0,
    ...more,
  });
  const next = (...posts) => nextPost(posts, {}, 0, ({ key }) => key === "receipt").key;
  const receipts = [1, 2, 3].map((seq) => post("receipt", seq));
  assert.equal(next(receipts[0], post("answer", 4)), "receipt");
  assert.equal(next(...receipts, post("answer", 4)), "answer");
  assert.equal(next(...receipts, post("stopped", 4, { messageId: "9" })), "stopped");
  assert.equal(
    next(post("failing", 1, { notBefore: 1 }), post("behind", 2), post("dm", 3, { to: { kind: "user", id: "2" } })),
    "dm",
  );
});

test("a preview never shows more than seven characters of a secret that is being written", () => {
  const secret = "sk-ant-0123456789abcdefghijklmnopqrstuvwx";
  registerSecrets([["API_KEY", secret]]);
  for (let length = 8; length <= secret.length; length++)
    assert.equal(redactUnfinished(`key: ${secret.slice(0, length)}`), "key: [hidden]");
});
