// The actions that a schedule is made of. Each takes a random number, and does nothing if it does not apply just then.

import { seeded } from "../support/random.ts";
import { PULL_REQUEST_ACTIONS } from "./model-pull-request.ts";
import { CHANNEL_ID } from "./world.ts";

const pick = (list, random) => list[random % list.length];
const DAY_MS = 24 * 60 * 60_000;

const asPerson = (run) => (_world, random, person) => person.canAct && run(person, random);

function logged(what, run) {
  return (world, random, person) => {
    world.log?.(`FAULT: ${what}`);
    run(world, random, person);
  };
}

function idlePi({ machine: { pi } }) {
  return pi && !pi.session.isStreaming && !pi.session.isCompacting && !pi.waits.has("close") ? pi : null;
}

/** Runs one of the events that can happen without a fault or a person. Returns false if there is none. */
export function runNextEvent(world, random) {
  const events = [];
  world.collectEvents(events);
  if (events.length > 0) pick(events, random >> 4)(random & 15);
  return events.length > 0;
}

function runEvents(world, below, count) {
  for (let left = count; left > 0 && runNextEvent(world, below(2 ** 24)); left--);
}

/**
 * Someone writes, and changes their mind, while the worker and its session are frozen. Either may have had the message
 * before it froze, and either may wake first.
 */
function changeMindDuringSleep(world, random, person) {
  const { machine } = world;
  const below = seeded(random);
  for (let left = 40; left > 0 && !(machine.pi && person.canAct) && runNextEvent(world, below(2 ** 24)); left--);
  const { process } = machine;
  if (!machine.pi || !person.canAct) return;
  const wakers = [
    logged("the session process wakes", () => (process.isFrozen = false)),
    logged("the supervisor wakes", () => (machine.isAsleep = false)),
  ];
  process.isFrozen = below(2) === 0;
  const label = below(4) ? person.write() : undefined;
  if (!label) person.say(below(3) ? {} : { job: { kind: "diff" } });
  runEvents(world, below, below(12));
  world.log?.("FAULT: the worker and its session freeze");
  machine.isAsleep = process.isFrozen = true;
  runEvents(world, below, 30);
  if (label && below(4)) person.changeMessage(below(2) ? "edit" : "delete", -1);
  else person.perform({ kind: "stop", runId: null });
  runEvents(world, below, 30);
  for (const frame of machine.socket?.down.frames ?? []) machine.onArrived(frame);
  world.advanceTime(3_000);
  // As after a long sleep, the worker gives up its socket with all that waits on it.
  if (below(4) === 0) machine.disconnect();
  for (const wake of below(2) ? wakers : wakers.toReversed()) {
    wake(world);
    runEvents(world, below, below(12));
  }
}

/** Someone uses `/stop` while the result of a check is on its way to the Thread. */
function stopAsCheckEnds(world, random, person) {
  const below = seeded(random);
  const findCheck = () => world.machine.pi?.waits.keys().find((name) => name.startsWith("job wake-"));
  for (let left = 80; world.check && left > 0 && !findCheck() && runNextEvent(world, below(2 ** 24)); left--);
  if (!findCheck() || !world.machine.process.isRunning || !person.canAct) return;
  world.machine.pi.release(findCheck());
  person.perform({ kind: "stop", runId: null });
}

/** Each entry is the weight with which the generator draws the action, and the action itself. */
export const PEOPLE = {
  say: [10, asPerson((person, random) => person.say({ tries: 1 + (random % 2) }))],
  write: [12, asPerson((person) => person.write())],
  changeMessage: [8, (_world, random, person) => person.changeMessage(random % 3 ? "edit" : "delete", random >> 2)],
  queue: [3, asPerson((person) => person.say({ kind: "queued" }))],
  command: [1, asPerson((person) => person.say({ isCommand: true }))],
  job: [
    2,
    asPerson((person, random) =>
      person.say(random % 2 ? { job: { kind: "diff" } } : { kind: "queued", job: { kind: "push" } }),
    ),
  ],
  sideTask: [
    4,
    asPerson((person, random) =>
      random % 3 ? person.say({ job: { kind: "sh", command: "true" } }) : person.press("stop-task", random >> 2),
    ),
  ],
  retry: [2, asPerson((person) => person.sayAndRetry())],
  goOn: [3, asPerson((person, random) => person.press(random % 3 ? "go-on" : "run-all", random >> 2))],
  answer: [3, asPerson((person) => person.answer())],
  stop: [2, asPerson((person) => person.perform({ kind: "stop", runId: null }))],
  clear: [1, asPerson((person) => person.perform({ kind: "clear" }))],
  press: [
    4,
    asPerson((person, random) => person.press(pick(["stop", "interrupt", "run", "discard"], random), random >> 2)),
  ],
};

export const FAULTS = {
  failCall: [
    8,
    (world, random) => {
      const call = pick(world.pendingCalls, random >> 2);
      if (call) world.completeCall(call, pick(["lost", "answer-lost", "answer-lost", "limited"], random));
    },
  ],
  dropFrames: [
    2,
    logged("a socket starts to drop frames", (world, random) => {
      // The network cannot take back what has reached the machine.
      world.machine.socket?.[random % 2 || world.machine.hasUnreadStop ? "up" : "down"].break(world.now);
    }),
  ],
  repeatToThread: [
    4,
    (world, random) => {
      const socket = pick(world.sockets, random >> 4);
      const frame = socket && pick(socket.up.delivered, random);
      if (frame) world.toThread(socket, frame);
    },
  ],
  repeatToWorker: [
    3,
    (world, random) => {
      const frame = pick(world.machine.socket?.down.delivered ?? [], random);
      if (frame) world.toWorker(frame);
    },
  ],
  reconnect: [3, logged("the worker drops its socket", (world) => world.machine.disconnect())],
  strayAttach: [
    1,
    logged("a dead worker's attach arrives", (world) => world.sockets.length > 0 && world.connect(true)),
  ],
  cutControl: [1, logged("the control socket breaks", (world) => world.cutControl())],
  cutGateway: [2, logged("the Gateway's socket breaks", (world) => world.discordGateway.cut())],
  loseSession: [2, logged("the Gateway's session is lost", (world) => world.discordGateway.loseSession())],
  killWorker: [
    4,
    logged("the worker is killed", (world, random) => {
      world.machine.kill();
      world.cutControl();
      world.machine.isOn = random % 4 > 0;
    }),
  ],
  drainWorker: [
    2,
    logged("the worker drains", (world) => {
      world.machine.drain();
      world.cutControl();
    }),
  ],
  startWorker: [2, (world) => (world.machine.isOn = true)],
  evict: [3, logged("the session is evicted if it is idle", (world) => world.machine.evict())],
  killSession: [4, logged("the session process is killed", (world, random) => world.machine.killProcess(random % 2))],
  freezeSession: [
    3,
    logged("the session process freezes, or goes on", ({ machine: { process } }) => {
      if (process) process.isFrozen = !process.isFrozen;
    }),
  ],
  stopAsCheckEnds: [2, stopAsCheckEnds],
  sleep: [3, changeMindDuringSleep],
  missDeadline: [
    4,
    logged("a slow session process misses any deadline that it has", ({ machine }) => {
      if (machine.process?.deadline) machine.killProcess();
    }),
  ],
  fillMachine: [
    2,
    logged("the machine is at capacity, or has room again", ({ machine }) => {
      machine.isFull = !machine.isFull;
      if (machine.isFull && machine.connection?.session.state === "queued") machine.connection.session.markAtCapacity();
    }),
  ],
  usageLimit: [2, logged("a request to the model will meet a usage limit", (world) => world.limitsDue++)],
  fillDisk: [
    2,
    logged("the machine's disk fills, or is freed", ({ machine }) => (machine.isDiskFull = !machine.isDiskFull)),
  ],
  loseHome: [
    1,
    logged("the machine's home is deleted", (world) => {
      world.machine.loseHome();
      world.cutControl();
      world.wasHomeLost = true;
    }),
  ],
  restoreEdge: [
    3,
    logged("the edge is backed up, or restored", (world, random) => {
      if (world.backup) world.restoreBackup((index) => index === 0 || random % 2 === 0);
      else if (world.machine.journal.length > 0) world.takeBackup();
    }),
  ],
  // By chance alone, a backup is rarely taken while a message waits behind a `/clear`, and restored after pi has read it.
  forgetMessage: [
    1,
    logged("the edge is backed up, and restored after a while", (world, random, person) => {
      if (!person.canAct || world.backup || world.machine.journal.length === 0) return;
      if (random % 2) person.perform({ kind: "clear" });
      person.say();
      world.takeBackup();
      runEvents(world, seeded(random), 60);
      world.advanceTime(301);
      world.restoreBackup(() => true);
    }),
  ],
  breakForGood: [
    1,
    logged("Discord fails one channel's history, or one answer, for ever", ({ discord, threadId, machine }, random) => {
      discord.broken ??= pick([CHANNEL_ID, threadId, `a${machine.answers.length}`], random);
    }),
  ],
  deploy: [2, logged("the edge restarts", (world) => world.objects.forEach((object) => object.crash()))],
  crashAtCommit: [
    4,
    logged("an object will crash at its next commit", (world, random) => {
      pick([world.thread, ...world.objects], random).crashAt = random & 4 ? "before" : "after";
    }),
  ],
  hibernate: [
    4,
    logged("idle objects hibernate", (world) => [world.thread, world.hub].forEach((object) => object.hibernate())),
  ],
  wait: [
    6,
    (world, random) => {
      const milliseconds =
        random % 40 === 0 ? DAY_MS + 1 : pick([301, 1_001, 5_001, 45_001, 200_001, 1_200_001], random >> 3);
      world.log?.(`${milliseconds} ms pass`);
      world.hasWaitedADay ||= milliseconds > DAY_MS;
      world.advanceTime(milliseconds);
    },
  ],
  deny: [
    1,
    logged("the bot's permission changes", (world) => {
      world.discord.denied = world.discord.denied ? null : world.threadId;
      world.wasDenied = true;
    }),
  ],
  extensionPrompts: [2, logged("an extension sends a prompt", (world) => idlePi(world)?.foreignPrompt())],
  extensionCompacts: [2, logged("an extension compacts", (world) => idlePi(world)?.compact())],
  extensionAsks: [12, (world) => world.machine.ask()],
  terminal: [
    2,
    logged("the session is handed off to the terminal, or comes back", (world) => world.machine.toggleHandoff()),
  ],
  extensionAborts: [2, logged("an extension aborts", (world) => world.machine.pi?.abort())],
};

/** Runs events until `isReached`, or until there are none. A Thread asks the Hub about a move on its alarm, so time passes too. */
function runUntil(world, random, limit, isReached = () => false) {
  const below = seeded(random);
  for (let left = limit; left > 0 && !isReached(); left--)
    if (!runNextEvent(world, below(2 ** 24)) || below(8) === 0) world.advanceTime(200);
}

const recordOf = ({ main }) => main.object.tables.get("cells")?.get("record") ?? {};

/** These apply to the first thread, whichever one the action is aimed at. */
function inMain(run) {
  return (world, random, _person, people) =>
    world.within(
      world.main.owner,
      () => people.of(world.main).canAct && run(world, random, people.of(world.main), people),
    );
}

/** Only a schedule with moves or children draws these. Both take many calls between the objects. */
export const CALL_ACTIONS = {
  progress: [20, (world, random) => runUntil(world, random, 5 + (random % 40))],
  loseAnswers: [
    6,
    logged("for a while, many calls between the objects lose their answers", (world, random) => {
      const below = seeded(random);
      for (let left = 30; left > 0; left--) {
        const call = world.pendingCalls.findLast(({ done }) => done);
        if (call && below(3) === 0) world.completeCall(call, "answer-lost");
        else runUntil(world, below(2 ** 24), 1);
      }
    }),
  ],
  delayCalls: [
    8,
    logged("the calls between the objects that are in flight take long", (world, random) => {
      const isDelayed = ({ name, done }) => done && name.startsWith(random % 2 ? "the Hub" : "the Thread");
      runUntil(world, random, 40, () => world.pendingCalls.some(isDelayed));
      const delayed = world.pendingCalls.filter(isDelayed);
      world.pendingCalls = world.pendingCalls.filter((call) => !delayed.includes(call));
      runUntil(world, random, 100);
      world.pendingCalls.push(...delayed);
    }),
  ],
};

export const MOVE_ACTIONS = {
  move: [
    14,
    inMain((world, random, person) => {
      runUntil(world, random, 40, () => recordOf(world).sessionInfo);
      if (random % 2) person.say();
      world.moves.start(person);
    }),
  ],
  // By chance alone, few faults would come in the last steps of a move.
  reachHandover: [
    10,
    (world, random) =>
      runUntil(
        world,
        random,
        120,
        () => !recordOf(world).move || recordOf(world).move.phase.kind === (random % 2 ? "packing" : "receiving"),
      ),
  ],
  reachEndOfMove: [6, (world, random) => runUntil(world, random, 120, () => !recordOf(world).move)],
  cancelMove: [3, inMain((_world, random, person) => person.pressFeature("cancel-move", random))],
};

export const CHILD_ACTIONS = {
  /** One that is aimed at a child has that ask for a child of its own. */
  startChildren: [
    12,
    (world, random, person) => {
      const { thread } = world.machine;
      if (!person.canAct) return;
      world.children.due.set(thread, random % 16 ? 1 + (random % 2) : 6);
      person.say();
      runUntil(world, random, 80, () => !world.children.due.has(thread));
    },
  ],
  decideChildren: [
    3,
    inMain((_world, random, person) => {
      if (random % 3) person.pressFeature("start-children", random);
      else person.hasDeclined = person.pressFeature("decline-children", random) || person.hasDeclined;
    }),
  ],
  stopChildren: [
    3,
    inMain((world, random, person) => {
      person.perform({ kind: "stop", runId: null });
      runUntil(world, random, random % 20);
      if (person.pressFeature("stop-children", random)) world.wereChildrenStopped = true;
    }),
  ],
};

export const ACTIONS = {
  event: [0, runNextEvent],
  /** Several events with no fault between them, so that schedules get deep into runs. */
  events: [
    0,
    (world, random) => {
      for (let left = 3 + (random % 8); left > 0 && runNextEvent(world, (random * (2 * left + 1)) >>> 3); left--);
    },
  ],
  ...PEOPLE,
  ...FAULTS,
  ...PULL_REQUEST_ACTIONS,
  ...CALL_ACTIONS,
  ...MOVE_ACTIONS,
  ...CHILD_ACTIONS,
};
