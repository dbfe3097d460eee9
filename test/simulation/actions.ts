// What a schedule is made of. Each action takes dice, and does nothing if it does not apply just then.

const pick = (list, dice) => list[dice % list.length];
const DAY_MS = 24 * 60 * 60_000;

const asPerson = (act) => (_world, dice, person) => person.canAct && act(person, dice);

function noted(what, act) {
  return (world, dice) => {
    world.note?.(`FAULT: ${what}`);
    act(world, dice);
  };
}

function idlePi({ machine: { pi } }) {
  return pi && !pi.session.isStreaming && !pi.session.isCompacting && !pi.waits.has("close") ? pi : null;
}

export function move(world, dice) {
  const moves = [];
  world.collectMoves(moves);
  if (moves.length > 0) pick(moves, dice >> 4)(dice & 15);
  return moves.length > 0;
}

/** By name: how often each is drawn, and what it does. */
export const PEOPLE = {
  say: [10, asPerson((person, dice) => person.say({ tries: 1 + (dice % 2) }))],
  write: [12, asPerson((person) => person.write())],
  reconsider: [8, (_world, dice, person) => person.reconsider(dice % 3 ? "edit" : "delete", dice >> 2)],
  queue: [3, asPerson((person) => person.say({ kind: "queued" }))],
  command: [1, asPerson((person) => person.say({ isCommand: true }))],
  job: [
    2,
    asPerson((person, dice) =>
      person.say(dice % 2 ? { job: { kind: "diff" } } : { kind: "queued", job: { kind: "push" } }),
    ),
  ],
  answer: [3, asPerson((person) => person.answer())],
  stop: [2, asPerson((person) => person.act({ kind: "stop", runId: null }))],
  clear: [1, asPerson((person) => person.act({ kind: "clear" }))],
  press: [4, asPerson((person, dice) => person.press(pick(["stop", "interrupt", "run", "discard"], dice), dice >> 2))],
};

export const FAULTS = {
  failCall: [
    8,
    (world, dice) => {
      const flight = pick(world.flights, dice >> 2);
      if (flight) world.land(flight, pick(["lost", "answer-lost", "answer-lost", "limited"], dice));
    },
  ],
  dropFrames: [
    2,
    noted("a socket starts to drop frames", (world, dice) => {
      world.machine.socket?.[dice % 2 ? "up" : "down"].break(world.now);
    }),
  ],
  repeatToThread: [
    4,
    (world, dice) => {
      const socket = pick(world.sockets, dice >> 4);
      const frame = socket && pick(socket.up.delivered, dice);
      if (frame) world.toThread(socket, frame);
    },
  ],
  repeatToWorker: [
    3,
    (world, dice) => {
      const frame = pick(world.machine.socket?.down.delivered ?? [], dice);
      if (frame) world.toWorker(frame);
    },
  ],
  reconnect: [3, noted("the worker drops its socket", (world) => world.machine.hangUp())],
  strayAttach: [1, noted("a dead worker's attach arrives", (world) => world.sockets.length > 0 && world.connect(true))],
  cutControl: [1, noted("the control socket breaks", (world) => world.cutControl())],
  cutGateway: [2, noted("the Gateway's socket breaks", (world) => world.socketToDiscord.cut())],
  loseSession: [2, noted("the Gateway's session is lost", (world) => world.socketToDiscord.loseSession())],
  killWorker: [
    4,
    noted("the worker is killed", (world, dice) => {
      world.machine.kill();
      world.cutControl();
      world.machine.isOn = dice % 4 > 0;
    }),
  ],
  drainWorker: [
    2,
    noted("the worker drains", (world) => {
      world.machine.drain();
      world.cutControl();
    }),
  ],
  startWorker: [2, (world) => (world.machine.isOn = true)],
  evict: [
    3,
    (world) =>
      world.machine.attachment?.canEvict && noted("the session is evicted", () => world.machine.evict())(world),
  ],
  deploy: [2, noted("the edge restarts", (world) => world.objects.forEach((durable) => durable.die()))],
  doom: [
    4,
    noted("an object is to die at its next commit", (world, dice) => {
      pick([world.thread, ...world.objects], dice).doom = dice & 4 ? "before" : "after";
    }),
  ],
  hibernate: [
    4,
    noted("idle objects hibernate", (world) => [world.thread, world.hub].forEach((durable) => durable.hibernate())),
  ],
  wait: [
    6,
    (world, dice) => {
      const milliseconds =
        dice % 40 === 0 ? DAY_MS + 1 : pick([301, 1_001, 5_001, 45_001, 200_001, 1_200_001], dice >> 3);
      world.note?.(`${milliseconds} ms pass`);
      world.pass(milliseconds);
    },
  ],
  deny: [
    1,
    noted("the bot's permission changes", (world) => {
      world.discord.denied = world.discord.denied ? null : world.threadId;
      world.wasDenied = true;
    }),
  ],
  extensionPrompts: [2, noted("an extension sends a prompt", (world) => idlePi(world)?.foreignPrompt())],
  extensionCompacts: [2, noted("an extension compacts", (world) => idlePi(world)?.compact())],
  extensionAsks: [12, (world) => world.machine.ask()],
  terminal: [2, noted("the terminal borrows or returns the session", (world) => world.machine.toggleLoan())],
  extensionAborts: [2, noted("an extension aborts", (world) => world.machine.pi?.abort())],
};

export const ACTIONS = {
  move: [0, move],
  /** Several moves with no fault between, so that schedules get deep into runs. */
  moves: [
    0,
    (world, dice) => {
      for (let left = 3 + (dice % 8); left > 0 && move(world, (dice * (2 * left + 1)) >>> 3); left--);
    },
  ],
  ...PEOPLE,
  ...FAULTS,
};
