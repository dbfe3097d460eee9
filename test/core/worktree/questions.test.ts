// Who may decide about the sandbox, and where a thread works. The edge is real, and the test plays the worker.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Hooks } from "../../../src/features/hooks/edge/hub.ts";
import { Schedules } from "../../../src/features/schedules/edge/hub.ts";
import { DIALOG_BUTTONS } from "../../../src/protocol/dialogs.ts";
import { Person } from "../../simulation/person.ts";
import { runUntilIdle } from "../../simulation/schedule.ts";
import { CHANNEL_ID, partOf, World } from "../../simulation/world.ts";

const OWNER = { id: "100", name: "owner" };
const ASSIGNMENT = { machineId: "laptop", project: null, machine: "laptop", users: [] };
const INFO = { project: "app", branch: null, model: "m", thinking: "off", context: null, spent: 0, cap: 0 };

function newWorld() {
  const world = new World();
  world.machine.isOn = false;
  return world;
}

/** Attaches a worker that does only what the test tells it. */
function attachWorker(world) {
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
function openingThread(first) {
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

const REFUSAL = "Only the bot's owner may do that.";

/** Each question, the buttons that anyone may press, and a reply that allows what it asks. */
const QUESTIONS = [
  [{ kind: "sandbox-failed", project: "app", cause: "no bubblewrap" }, ["retry"], null],
  [{ kind: "sandbox-required", project: "app", cause: "no bubblewrap" }, ["retry"], null],
  [{ kind: "access", resource: "port", target: "6379", reason: "Redis" }, ["deny"], "once"],
  [{ kind: "outside-command", detail: "docker ps", reason: "Docker" }, ["deny"], "once"],
  [{ kind: "protected-merge", base: "main", files: [".mcp.json"], fileCount: 1 }, ["no"], "yes"],
  [{ kind: "secret", action: "push", files: ["a.ts:3"], fileCount: 1 }, ["no"], null],
  [{ kind: "push", remote: "origin", branch: "b", commitCount: 1, subjects: ["s"] }, ["yes", "no"], "yes"],
];

for (const [question, forAnyone, forYes] of QUESTIONS) {
  const { kind } = question;
  const asked = () => {
    const thread = openingThread(kind === "protected-merge" ? { kind: "queued", job: { kind: "merge" } } : {});
    thread.emit({ kind: "asked", dialog: 1, question });
    return { ...thread, decided: () => thread.sent("decision").map(({ decision }) => decision.button) };
  };

  test(`${kind}: anyone may press ${forAnyone.join(" or ")}, and only the owner the rest`, () => {
    for (const button of DIALOG_BUTTONS[kind]) {
      const { act, bodies, decided, targetOf } = asked();
      assert.equal(bodies().at(-1).ping, kind === "push" ? "1" : OWNER.id);
      const action = { kind: "decide", dialogId: targetOf(button), decision: { button, text: "" } };
      if (!forAnyone.includes(button)) assert.deepEqual([act(false, action), decided()], [REFUSAL, []]);
      act(!forAnyone.includes(button), action);
      assert.deepEqual(decided(), [button]);
    }
  });

  test(`${kind}: a typed yes ${forYes ? "allows no more than its button" : "is no answer"}`, () => {
    const { act, decided, person, targetOf } = asked();
    person.say({ more: { text: "yes" } });
    if (forYes === null) return assert.equal(targetOf("answer"), undefined);
    const [dialogId, editedAt, messageId] = targetOf("answer").split(".");
    const action = { kind: "use-as-answer", dialogId, editedAt: Number(editedAt), messageId };
    if (!forAnyone.includes(forYes)) assert.deepEqual([act(false, action), decided()], [REFUSAL, []]);
    act(!forAnyone.includes(forYes), action);
    assert.deepEqual(decided(), [forYes]);
  });

  test(`${kind}: Stop closes it although no run is in progress`, () => {
    const { act, bodies, sent } = asked();
    act(false, { kind: "stop", runId: null });
    assert.ok(bodies().some(({ content }) => content.endsWith("✕ Closed by Stop")));
    assert.equal(sent("stop").length, 1);
  });
}

test("the notices hold no message up, and those for the owner mention the owner", () => {
  const { emit, bodies, person, sent } = openingThread();
  emit(
    { kind: "feature", name: "local-changes", data: { files: ["a"], fileCount: 1, fingerprint: "f" } },
    { kind: "feature", name: "env-files", data: { files: [".env"], fileCount: 1 } },
    { kind: "feature", name: "registry-refused", data: { host: "npm.example" } },
    { kind: "feature", name: "worktree-kept", data: { work: ["a stash"], workCount: 1, fingerprint: "f" } },
    { kind: "taken", id: sent("submit")[0].id },
  );
  assert.deepEqual(
    bodies()
      .slice(-4)
      .map(({ ping }) => ping),
    [undefined, OWNER.id, OWNER.id, undefined],
  );
  const next = person.say();
  assert.equal(sent("submit").at(-1).text, next);
});

for (const job of [
  { kind: "env-files", isAllowed: true },
  { kind: "registry-credential", host: "npm.example" },
]) {
  test(`only the owner can send a failed ${job.kind} job again`, () => {
    const { act, emit, sent, world } = openingThread({ job });
    const [{ id }] = sent("submit");
    emit({ kind: "failed", id, cause: "the disk is full." });
    const action = {
      kind: "resend",
      messageId: id,
      text: null,
      reply: { applicationId: "2", token: "t", at: world.now },
    };
    assert.deepEqual([act(false, action), sent("submit").length], [REFUSAL, 1]);
    act(true, action);
    assert.deepEqual(sent("submit")[1].job, job);
  });
}

for (const hasWorktree of [true, false]) {
  for (const worktree of [true, false]) {
    test(`worktree:${worktree} in a thread whose machine then chooses ${hasWorktree} is ${worktree === hasWorktree ? "sent" : "refused"}`, () => {
      const { bodies, emit, person, sent } = openingThread();
      person.say({ more: { placement: { parentId: null, worktree } } });
      emit(
        { kind: "session-info", sessionInfo: { ...INFO, hasWorktree } },
        { kind: "taken", id: sent("submit")[0].id },
      );
      const isRefused = bodies().some(({ content }) => content.includes("a thread stays in the project and folder"));
      assert.deepEqual([sent("submit").length, isRefused], worktree === hasWorktree ? [2, false] : [1, true]);
    });
  }
}

/** Runs a new schedule or hook once. `edit` changes its stored row first. */
function triggeredThread(kind, { inThread = false, edit = () => {} } = {}) {
  const world = newWorld();
  if (inThread) world.discord.threads.add((world.threadId = "9"));
  const call = (Part, use) => world.hub.call((hub) => use(partOf(hub, Part)));
  const source =
    kind === "hook" ? { hookId: "hook", secret: "secret", filter: [] } : { when: "in 1m", askedAt: world.now };
  const destination = { channelId: inThread ? "9" : CHANNEL_ID, parentId: CHANNEL_ID, inThread };
  const common = { key: "1", author: OWNER, prompt: "task", budget: 0, target: null, destination };
  call(kind === "hook" ? Hooks : Schedules, (part) => part.add(common, source));
  runUntilIdle(world, undefined, world.now);
  world.hub.rows("triggers").forEach(edit);
  world.hub.hibernate();
  world.advanceTime(60_000);
  call(Hooks, (hooks) => hooks.receive("hook", { keys: ["d"], event: "push", body: "{}" }));
  runUntilIdle(world, undefined, world.now);
  return { world, ...attachWorker(world) };
}

for (const kind of ["schedule", "hook"]) {
  test(`a ${kind} from before worktrees were the default keeps to the project's folder, and a new one does not`, () => {
    const setupOf = (edit) => triggeredThread(kind, { edit }).sent("welcome")[0].setup;
    assert.equal(setupOf((row) => delete row.defaultsToWorktree).defaultsToProjectFolder, true);
    assert.equal(setupOf().defaultsToProjectFolder, undefined);
  });

  test(`a ${kind}'s message is unattended only if it opened its thread`, () => {
    assert.equal(triggeredThread(kind).sent("submit")[0].isUnattended, true);
    assert.equal(triggeredThread(kind, { inThread: true }).sent("submit")[0].isUnattended, undefined);
  });
}

test("only a hook whose risk is not accepted needs a guard", () => {
  const needsGuard = (kind, edit) => triggeredThread(kind, { edit }).sent("submit")[0].needsGuard;
  assert.equal(needsGuard("hook"), true);
  assert.equal(
    needsGuard("hook", (row) => (row.isRiskAccepted = true)),
    undefined,
  );
  assert.equal(needsGuard("schedule"), undefined);
});

test("a hook's run that is resumed after a crash still needs a guard", () => {
  const { emit, sent } = triggeredThread("hook");
  emit({ kind: "read", id: sent("submit")[0].id, at: [1, 0] });
  emit({ kind: "recovered", finished: false });
  assert.match(sent("submit")[1].text, /^Your last run was cut off/);
  assert.equal(sent("submit")[1].needsGuard, true);
});

for (const isRiskAccepted of [false, true]) {
  test(`a hook's failed message that is run again ${isRiskAccepted ? "needs no guard if its risk is accepted" : "still needs a guard"}`, () => {
    const { emit, sent, world } = triggeredThread("hook", { edit: (row) => Object.assign(row, { isRiskAccepted }) });
    for (const text of [null, "edited", null]) {
      const { id } = sent("submit").at(-1);
      emit({ kind: "failed", id, cause: "the project now runs without a sandbox." });
      const reply = { applicationId: "2", token: "t", at: world.now };
      const caller = { id: world.discord.newId(), person: OWNER, isOwner: true };
      world.thread.call((core) =>
        core.performAction(world.threadId, caller, { kind: "resend", messageId: id, text, reply }),
      );
    }
    assert.deepEqual(
      sent("submit").map(({ needsGuard }) => needsGuard === true),
      Array(4).fill(!isRiskAccepted),
    );
  });
}
