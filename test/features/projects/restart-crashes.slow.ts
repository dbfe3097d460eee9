// Starting again in another project, with the simulation's Durable Objects and Discord: any object can crash at any
// commit, any call or its answer can be lost, and the person picks twice.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DiscordHub } from "../../../src/edge/discord/views/hub.ts";
import { DiscordThread } from "../../../src/edge/discord/views/thread.ts";
import { Assignments } from "../../../src/edge/hub/assignments.ts";
import { Machines } from "../../../src/edge/hub/machines.ts";
import { ModelDiscord } from "../../simulation/model-discord.ts";
import { SimulatedObject } from "../../simulation/simulated-object.ts";
import { CHANNEL_ID, partOf } from "../../simulation/world.ts";
import { edgeFeatures } from "../../support/edge-features.ts";
import { seeded } from "../../support/random.ts";

const OLD = "9";
const AUTHOR = { id: "1", name: "you" };
const FIRST = { kind: "prompt", author: AUTHOR, text: "fix it", model: "big" };

/** A Hub and any number of Threads, with no worker. */
class EdgeWorld {
  now = Date.UTC(2026, 0, 1);
  discord = new ModelDiscord(this);
  calls = [];
  threads = new Map();
  hub = this.#object("Hub", (object) => {
    const callThread = (id, use, done) => this.#call(object, this.thread(id), use, done);
    return new DiscordHub({ ...object.ports, isConnected: () => false, sendFrame() {}, callThread }, edgeFeatures);
  });

  get objects() {
    return [this.hub, ...this.threads.values()];
  }

  thread(id) {
    const create = (object) => {
      const callHub = (Part, use, done) => this.#call(object, this.hub, (hub) => use(partOf(hub, Part)), done);
      const ports = {
        ...object.ports,
        callHub,
        requestAttach: (request, done) => callHub(Assignments, (part) => part.requestAttach(request), done),
        updateIndex() {},
        accessOf: () => true,
        subscribe: null,
      };
      return new DiscordThread(ports, edgeFeatures);
    };
    return this.threads.get(id) ?? this.threads.set(id, this.#object(id, create)).get(id);
  }

  committed() {}

  callDiscord(_from, request, done) {
    this.calls.push((how) => {
      const result = how === "lost" ? null : this.discord.serve(request);
      done(how === "ok" ? result : { kind: "unsure" });
    });
  }

  /** Completes the calls, and fires the alarms of the next ten minutes. */
  settle() {
    for (const until = this.now + 600_000; ;) {
      while (this.calls.length > 0) this.calls.shift()("ok");
      const [next] = this.objects.filter(({ alarm }) => alarm !== null).sort((a, b) => a.alarm - b.alarm);
      if (!next || next.alarm > until) return;
      this.now = Math.max(this.now, next.alarm);
      next.fireAlarm();
    }
  }

  #object(name, create) {
    return new SimulatedObject(this, name, create, () => {});
  }

  #call(from, to, use, done) {
    from.effect(() => {
      const answer = from.trackCall(done);
      this.calls.push((how) => {
        const result = how === "lost" ? null : to.call(use);
        answer(how === "ok" && result ? result.value : null);
      });
    });
  }
}

function worldWithOffer() {
  const world = new EdgeWorld();
  const profile = { name: "laptop", projects: ["app", "api", "web"], users: [] };
  world.hub.call((hub) => partOf(hub, Machines).join("laptop", profile, { hash: "code", isFromSettings: true }, ""));
  const message = { ...FIRST, id: "10", placement: { parentId: CHANNEL_ID }, receipt: { kind: "post", reply: null } };
  world.thread(OLD).call((thread) => thread.receiveMessage(OLD, message));
  world.settle();
  const notice = { kind: "workspace", sessionInfo: { project: "app" }, machine: "laptop" };
  const introduce = ({ hooks }) => (assert.ok(hooks.introduce(notice)), { kind: "nothing" });
  world.thread(OLD).call((thread) => thread.perform(OLD, { id: "11", person: AUTHOR }, introduce));
  world.settle();
  return world;
}

/** Returns the response, or undefined if the Thread crashed. */
function pick(world, project) {
  const id = world.discord.newId();
  const reply = { applicationId: "2", token: id, at: world.now };
  const interaction = { kind: "button", name: "restart-in", channelId: OLD, reply };
  const options = { machineId: "laptop", project };
  world.discord.answer(OLD, id, { content: "The menu" });
  return world.thread(OLD).call((thread) => thread.runHandler({ id, person: AUTHOR }, { ...interaction, options }))
    ?.value;
}

test("under faults, the first message is stored once, in one new thread, and the old thread says where", () => {
  for (let seed = 1; seed <= 150; seed++) {
    const [world, random] = [worldWithOffer(), seeded(seed)];
    const oneOf = (items) => items[random(items.length)];
    const accepted = [];
    for (let step = 0; step < 40; step++) {
      const object = oneOf(world.objects);
      if (random(5) === 0) object.crashAt = oneOf(["before", "after"]);
      if (step < 2 || random(10) === 0) {
        const project = oneOf(["api", "web"]);
        if (pick(world, project)?.kind === "update") accepted.push(project);
      }
      const call = oneOf(world.calls);
      if (call) world.calls.splice(world.calls.indexOf(call), 1)[0](oneOf(["ok", "ok", "lost", "answer-lost"]));
      else if (object.alarm !== null && object.alarm < world.now + 3_600_000) {
        world.now = Math.max(world.now, object.alarm);
        object.fireAlarm();
      }
    }
    for (const object of world.objects) object.crashAt = null;
    if (pick(world, "api").kind === "update") accepted.push("api");
    world.settle();

    const [old, [newId, opened] = [], ...more] = world.threads;
    assert.deepEqual([old[1].rows("inbox"), more, accepted.length <= 1], [[], [], true], `seed ${seed}`);
    const [{ kind, author, text, model, placement }, ...others] = opened.rows("inbox");
    assert.deepEqual([{ kind, author, text, model }, others], [FIRST, []], `seed ${seed}`);
    const { project } = placement.target;
    assert.equal(project, accepted[0] ?? project, `seed ${seed}`);
    const shown = world.discord.messages.filter(({ channelId }) => channelId === OLD).map(({ body }) => body);
    const links = shown.filter(({ content }) => content.endsWith(`started again in **${project}**: <#${newId}>`));
    assert.deepEqual([links.length, shown.flatMap(({ buttons = [] }) => buttons)], [1, []], `seed ${seed}`);
  }
});

test("the offer ends after a day, when the links to attachments expire", () => {
  const world = worldWithOffer();
  world.now += 24 * 3_600_000;
  assert.match(pick(world, "api").body.content, /^That offer has ended\. In the channel, use/);
  world.settle();
  assert.deepEqual([world.threads.size, world.thread(OLD).rows("first-message")], [1, []]);
});
