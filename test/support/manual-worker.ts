// A real edge on the simulation's world, with a worker whose every event the test writes.
import { Person } from "../simulation/person.ts";
import { World } from "../simulation/world.ts";

export const OWNER = { id: "100", name: "owner" };

const ASSIGNMENT = { machineId: "laptop", project: null, machine: "laptop", users: [] };

export const REFUSAL = "Only the bot's owner may do that.";

export function newWorld() {
  const world = new World();
  world.machine.isOn = false;
  return world;
}

/** Attaches a worker that does only what the test tells it. */
export function attachWorker(world) {
  const frames = [];
  const socket = { isOpen: true, up: { delivered: [] }, down: { put: (frame) => frames.push(frame) } };
  const flush = () => {
    for (let call; (call = world.pendingCalls[0]);) world.completeCall(call, "ok");
  };
  world.sockets.push(socket);
  world.thread.call((core) => core.attach(world.threadId, ASSIGNMENT, (epoch) => (socket.epoch = epoch), OWNER.id));
  world.toThread(socket, { type: "ready" });
  let first = 1;
  return {
    flush,
    sent: (type) => (flush(), frames.filter((frame) => frame.type === type)),
    emit(...events) {
      world.toThread(socket, { type: "events", stream: "stream", first, events });
      first += events.length;
      flush();
    },
  };
}

/** A thread whose first message the worker has been sent, and has not taken. No run is in progress. */
export function openingThread(first) {
  const world = newWorld();
  const person = new Person(world);
  world.discord.threads.add((world.threadId = "9"));
  person.say(first);
  const worker = attachWorker(world);
  const bodies = () => (worker.flush(), world.discord.messages.map(({ body }) => body));
  return {
    ...worker,
    world,
    person,
    bodies,
    targetOf: (action) =>
      bodies()
        .flatMap(({ buttons = [] }) => buttons)
        .findLast((each) => each.action === action)?.target,
    act(isOwner, action) {
      const caller = { id: world.discord.newId(), person: isOwner ? OWNER : { id: "1", name: "you" }, isOwner };
      return world.thread.call((core) => core.performAction(world.threadId, caller, action)).value.body?.content;
    },
  };
}
