// Malformed input gets a refusal: never a crash, and never a stuck thread.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { contentOf, toIncomingMessage } from "../../../src/edge/discord/api/plain-message.ts";
import { parseDispatch, parseGatewayFrame } from "../../../src/edge/discord/gateway/frames.ts";
import { parseInteraction } from "../../../src/edge/discord/interactions/interaction.ts";
import { Client } from "../../../src/playground/discord/client.ts";
import { messageJson } from "../../../src/playground/discord/json.ts";
import { World as DiscordWorld } from "../../../src/playground/discord/world.ts";
import {
  encodeFrame,
  FRAME_LIMIT,
  hubFrameSchema,
  parseFrame,
  threadFrameSchema,
  workerFrameSchema,
} from "../../../src/protocol/frames.ts";
import { edgeSettingsSchema, parseSettings } from "../../../src/protocol/settings.ts";
import { runNextEvent } from "../../simulation/actions.ts";
import { Person } from "../../simulation/person.ts";
import { runUntilIdle } from "../../simulation/schedule.ts";
import { World } from "../../simulation/world.ts";

const RUNS = { seed: 1, numRuns: 1_000 };

function pathsOf(value, path = []) {
  const inner = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return [path, ...inner.flatMap(([key, child]) => pathsOf(child, [...path, key]))];
}

/** Good samples with one part replaced, removed or cut off, and plain noise. */
function corrupted(samples) {
  const mutated = fc
    .tuple(fc.constantFrom(...samples), fc.nat(), fc.option(fc.jsonValue(), { nil: undefined }))
    .map(([sample, at, value]) => {
      const holder = { root: structuredClone(sample) };
      const paths = pathsOf(sample, ["root"]);
      const path = paths[at % paths.length];
      path.slice(0, -1).reduce((node, key) => node[key], holder)[path.at(-1)] = value;
      return JSON.stringify(holder.root) ?? "";
    });
  const cut = fc
    .tuple(fc.constantFrom(...samples), fc.nat(60))
    .map(([sample, end]) => JSON.stringify(sample).slice(0, end));
  return fc.oneof({ weight: 6, arbitrary: mutated }, cut, fc.json(), fc.string({ unit: "binary" }));
}

function framesOfARun() {
  const world = new World();
  new Person(world).begin("in a thread");
  runUntilIdle(world);
  return { up: world.sockets[0].up.delivered, down: world.sockets[0].down.delivered };
}

const { up, down } = framesOfARun();
const onTheWire = (frames) => frames.map((frame) => JSON.parse(encodeFrame(frame)));

test("every frame of a run parses to itself", () => {
  assert.ok(up.length > 3 && down.length > 3);
  for (const frame of up) assert.deepEqual(parseFrame(workerFrameSchema, encodeFrame(frame)), frame);
  // An optional field may be undefined, which JSON leaves out.
  for (const frame of down)
    assert.deepEqual(parseFrame(threadFrameSchema, encodeFrame(frame)), JSON.parse(JSON.stringify(frame)));
});

test("a frame that is binary, oversized, or names a thread that could be a path is refused", () => {
  assert.equal(parseFrame(workerFrameSchema, Buffer.from('{"type":"ready"}')), null);
  assert.equal(parseFrame(workerFrameSchema, `{"type":"ready"}${" ".repeat(FRAME_LIMIT)}`), null);
  assert.equal(parseFrame(hubFrameSchema, '{"type":"attach","threads":["../1"]}'), null);
});

test("a corrupted frame for the worker is refused, or is a whole frame", () => {
  fc.assert(
    fc.property(corrupted(onTheWire(down)), (text) => {
      const frame = parseFrame(threadFrameSchema, text);
      if (frame) assert.deepEqual(parseFrame(threadFrameSchema, encodeFrame(frame)), frame);
    }),
    RUNS,
  );
});

test("a malformed frame at any moment of a run costs the socket, and no message", () => {
  fc.assert(
    fc.property(corrupted(onTheWire(up)), fc.nat(25), (text, moment) => {
      const frame = parseFrame(workerFrameSchema, text);
      fc.pre(frame === null);
      const world = new World();
      const person = new Person(world);
      const sent = [person.begin("in a thread"), person.say()];
      while (!world.machine.socket) runNextEvent(world, 9);
      for (let events = 0; events < moment; events++) runNextEvent(world, 9);
      const { socket } = world.machine;
      world.toThread(socket, frame);
      assert.equal(socket.isOpen, false);
      runUntilIdle(world);
      assert.deepEqual(
        world.machine.history().map(({ content }) => content),
        sent,
      );
    }),
    { ...RUNS, numRuns: 300 },
  );
});

test("a corrupted interaction is refused, or has ids that are safe in a path", () => {
  const world = new DiscordWorld();
  world.commands = [{ name: "pi", options: [{ name: "prompt", type: 3 }] }, { name: "Ask pi" }];
  const client = new Client(world, null, () => {});
  const components = [{ components: [{ type: 2, label: "Stop", custom_id: "stop:1" }] }];
  const message = world.append(world.general, world.bot, { content: "hello", components, flags: 0 });
  const samples = [
    client.command(world.owner, world.general, "pi", { prompt: "hello" }),
    client.messageCommand(world.owner, "Ask pi", message),
    client.button(world.owner, message, "Stop"),
    client.modal(
      world.owner,
      world.dmWith("1"),
      { custom_id: "ask:1", components: [{ component: { custom_id: "text" } }] },
      "hello",
    ),
  ].map(({ body }) => JSON.parse(body));
  let refused = 0;
  fc.assert(
    fc.property(corrupted(samples), (text) => {
      const interaction = parseInteraction(text, 0);
      if (interaction === null || interaction === "ping") {
        refused++;
        return;
      }
      const { id, channelId, person, reply, name, text: typed } = interaction;
      for (const part of [id, channelId, person.id, reply.applicationId]) assert.match(part, /^\d{1,20}$/);
      for (const part of [name, typed, person.name]) assert.equal(typeof part, "string");
    }),
    RUNS,
  );
  assert.ok(refused > 0 && refused < RUNS.numRuns);
});

test("a corrupted Gateway event is ignored, or has ids that are safe in a path", () => {
  const world = new DiscordWorld();
  const replyTo = world.write(world.general, world.owner, "first");
  const message = world.write(world.general, world.owner, `<@${world.bot.id}> hello`, {
    replyTo,
    files: [{ name: "a.txt", bytes: Buffer.from("a") }],
  });
  const sample = { op: 0, s: 1, t: "MESSAGE_CREATE", d: messageJson(world, message, true) };
  let parsed = 0;
  fc.assert(
    fc.property(corrupted([sample]), (text) => {
      const dispatch = parseDispatch(parseGatewayFrame(text));
      if (!dispatch) return;
      const context = { bot: { id: world.bot.id, roleIds: [] }, quoteKind: "reply", title: null, parentId: null };
      const { id, receipt, author, attached } = toIncomingMessage(dispatch.d, contentOf(dispatch.d, context), context);
      for (const part of [id, receipt.channelId, author.id, attached?.files[0].id ?? "0"])
        assert.match(part, /^\d{1,20}$/);
      parsed++;
    }),
    RUNS,
  );
  assert.ok(parsed > 0 && parsed < RUNS.numRuns);
});

test("settings work as people paste them", () => {
  const settings = parseSettings(edgeSettingsSchema, {
    DISCORD_BOT_TOKEN: '\ufeff "Bot abc.def"\r\n',
    DISCORD_API_URL: "https://proxy.test/api/v10/",
    DISCORD_PUBLIC_KEY: "",
    TILLER_ALLOW_USERS: "<@1>, 2;<@!3> 4",
    TILLER_ALLOW_ROLES: "'<@&5>'",
  });
  const { DISCORD_BOT_TOKEN, DISCORD_API_URL, DISCORD_PUBLIC_KEY, TILLER_ALLOW_USERS, TILLER_ALLOW_ROLES } = settings;
  assert.deepEqual(
    [DISCORD_BOT_TOKEN, DISCORD_API_URL, DISCORD_PUBLIC_KEY, TILLER_ALLOW_USERS, TILLER_ALLOW_ROLES],
    ["abc.def", "https://proxy.test/api", undefined, ["1", "2", "3", "4"], ["5"]],
  );
});
