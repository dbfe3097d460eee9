// Faults that the tests must catch. Each is a file, a piece of its source, and the faulty code that replaces that piece.
// White space in the piece may differ from the file's. If the piece is not in the file exactly once, a test fails.

const DRIVER = "src/worker/session/driver.ts";
const RELAY = "src/worker/supervisor/session-relay.ts";
const PROGRESS = "src/worker/supervisor/session-progress.ts";
const REQUESTS = "src/worker/supervisor/request-queue.ts";
const CONNECTION = "src/worker/supervisor/thread-connection.ts";
const DELIVERY_QUEUE = "src/edge/discord/gateway/delivery-queue.ts";
const HANDOVER = "src/features/move/edge/handover.ts";
const MOVES = "src/features/move/edge/hub.ts";
const PARENT = "src/features/children/edge/parent.ts";
const CHILD_RELAY = "src/features/children/edge/hub.ts";

/** Each removes one of the design's safeguards. The generator finds a schedule for each within 20,000 seeds. */
export const SAFEGUARDS = {
  "pushing a person's task with a fix": [
    "src/features/pull-requests/edge/keep-green-decision.ts",
    'if (isShared) return skip(state, "other-work", push.start);',
    "",
  ],
  "keeping a pull request green after Stop": ["src/edge/conversation/stop.ts", "thread.hooks.onStop();", ""],
  "giving pi a review twice": ["src/features/pull-requests/edge/news.ts", "thread.use(News).markSent(row);", ""],
  "fixing a check after Stop": ["src/features/checks/edge/decision.ts", 'wasStopped ? "stopped"', 'false ? "stopped"'],
  "fixing a check without a limit": ["src/features/checks/edge/decision.ts", "fixes >= FIX_LIMIT", "fixes > FIX_LIMIT"],
  "the narrow flag": [
    "src/protocol/steering.ts",
    "return session.isStreaming;",
    "return (session.agent?.state ?? session).isStreaming;",
  ],
  "acknowledging before storing": [
    "src/edge/conversation/core.ts",
    "engine.afterCommit(() => ports.sendFrame(epoch, frame));",
    "if (frame.type === 'ack') ports.sendFrame(epoch, frame); else engine.afterCommit(() => ports.sendFrame(epoch, frame));",
  ],
  "no epoch check": [
    "src/edge/conversation/connection.ts",
    "if (!isCurrent(thread, epoch)) return thread.closeSocket",
    "if (false) return thread.closeSocket",
  ],
  "not emptying pi's queue on abort": [
    DRIVER,
    "pi.clearQueue(); for (const taken of this.#taken) pi.withdraw(taken.message.id);",
    "",
  ],
  "calling pi while a stop waits on the machine": [DRIVER, "if (this.#catchUp.isCurrent) return true;", "return true;"],
  "reading a message while a stop waits on the machine": [
    DRIVER,
    "this.#catchUp.whenCurrent(signal.proceed)",
    "signal.proceed()",
  ],
  "relying on a catch-up from before a sleep": [
    "src/worker/session/catch-up.ts",
    "return this.#ask(); this.#askedAt = null;",
    "; this.#askedAt = null;",
  ],
  "forgetting a stop that was lost with its socket": [
    CONNECTION,
    "if (pendingStop > this.session.lastRequest)",
    "if (false)",
  ],
  "a drain that never ends": ["src/edge/conversation/core.ts", "detachIfDrained(thread);", ""],
  "no nonce": [
    "src/edge/discord/outbox/plan.ts",
    "`${noncePrefix}.${post.seq.toString(36)}`",
    "`${noncePrefix}.${post.seq}.${now}`",
  ],
  "no search of the channel": ["src/edge/discord/outbox/plan.ts", "now - attempt.at > NONCE_TRUSTED_MS", "false"],
  "no replay of the session file": [PROGRESS, "for (const event of events) this.#output.emit(event);", ""],
  "no backfill": ["src/edge/discord/gateway/core.ts", "if (hasMissed)", "if (false)"],
  "new messages overtaking a backfill": [DELIVERY_QUEUE, "if (this.#owner.isHeld(item))", "if (false)"],
  "no check for a repeated plain message": [
    "src/edge/conversation/receive.ts",
    "if (plainMessages.get(id))",
    "if (false)",
  ],
  "no check for a repeated request": [REQUESTS, "requestNumber <= this.#lastRequest", "false"],
  "no new socket after a session process's death": [RELAY, "this.#output.onCrash();", ""],
  "replaying what a dead session process had reported": [PROGRESS, 'if ("at" in event)', "if (false)"],
  "ignoring a stop that is sent again after a session process's death": [REQUESTS, "this.#lastRequest = 0;", ""],
  "sending requests to a session process that is closing": [RELAY, "else if (!process.closing && ", "else if ("],
  "no check for a retried command": ["src/edge/conversation/retries.ts", "if (alike) return", "if (false) return"],
  "no memory of what a restored edge has forgotten": [
    PROGRESS,
    "this.#files.journal.read();",
    "{ checkpoint: null, done: [] };",
  ],
  "keeping a connection whose Thread was restored": [CONNECTION, "return this.#transport.restart();", ";"],
  "no way past a failing backfill": [
    "src/edge/discord/gateway/backfills.ts",
    "this.#calls.failuresOf(backfill.id) < failures",
    "true",
  ],
  "no way past a failing post": ["src/edge/discord/outbox/apply-outcome.ts", 'delay === "confirmed" &&', "false &&"],
  "no check for changes after a lost session": [
    "src/edge/discord/gateway/core.ts",
    "this.#checkForChanges(channelId, missedAfter, last ?? channelId);",
    "",
  ],
  "a pause that never ends": [
    "src/edge/conversation/endings.ts",
    "return thread.runs.value.pausedUntil ?? NEVER;",
    "return NEVER;",
  ],
  "no check for a repeated interaction": [
    "src/edge/runtime/idempotency.ts",
    "if (earlier) return",
    "if (false) return",
  ],
};

/** Each removes a safeguard of moves, and the generator finds it with `--kind moves`. */
export const MOVE_SAFEGUARDS = {
  "submitting messages during a move": [
    "src/features/move/edge/index.ts",
    "const target = thread.use(Handover).value.move?.target;",
    "const target = null;",
  ],
  "accepting a socket of the machine that a thread has left": [
    "src/edge/conversation/connection.ts",
    "if (thread.assignment.isOutdated(assignment))",
    "if (false)",
  ],
  "releasing the source of a move that has failed": [
    HANDOVER,
    'this.#end(move, "cancel");',
    'this.#end(move, "activate");',
  ],
  "not going on after the pause for a move": [HANDOVER, "storeSystemMessage(this.#thread, GO_ON_AFTER_PAUSE);", ";"],
  "keeping the pieces of a move": [MOVES, "this.#pieces.delete(`${keyOf(row)}-${index}`);", ";"],
  "not repeating a move's last order for a machine that was off": [
    MOVES,
    "if (row.awaited.includes(machineId)) this.#send(row, [machineId]);",
    ";",
  ],
};

/** Each removes a safeguard of child threads, and the generator finds it with `--kind children`. */
export const CHILD_SAFEGUARDS = {
  "opening a child again after a lost answer": [CHILD_RELAY, "if (this.#links.get(id)) return;", ""],
  "dropping a child's status that has replaced one in flight": [
    CHILD_RELAY,
    "if (this.#statuses.get(id)?.version === version) this.#statuses.delete(id);",
    "this.#statuses.delete(id);",
  ],
  "giving the parent a child's result with each later status": [
    PARENT,
    "if (isNew) this.#report(child, ending);",
    "if (ending) this.#report({ ...child, id: `${id}${status.version}` }, ending);",
  ],
  "letting a child start children": [PARENT, "if (thread.use(OwnWork).isChild) return REFUSALS.child;", ""],
};

/** The safeguards that the generator finds, by the kind of schedule. */
export const SAFEGUARDS_BY_KIND = { messages: SAFEGUARDS, moves: MOVE_SAFEGUARDS, children: CHILD_SAFEGUARDS };

/** Each puts back a bug that the simulation found. The generator may need a million seeds to find one again. */
export const REGRESSIONS = {
  "a missed deletion of the mention that opened an empty thread": [
    "src/edge/discord/gateway/core.ts",
    "last ?? channelId",
    'last ?? "0"',
  ],
  "a run that begins as a draining worker is let go": [
    CONNECTION,
    "(code === CLOSE.drained && this.#unacked.length === 0)",
    "code === CLOSE.drained",
  ],
  "two offline notices that share a key": [
    "src/edge/discord/views/receipts.ts",
    "NoticeKey`]: outbox.add({ to: thread,",
    "NoticeKey`]: outbox.add({ key: 'offline', to: thread,",
  ],
  "forgetting a deleted mention whose delivery went unanswered": [
    DELIVERY_QUEUE,
    'if (item.kind === "create" && !item.isInFlight)',
    'if (item.kind === "create" && route !== null && !item.isInFlight)',
  ],
  "a deletion that overtakes its message in a thread": [
    DELIVERY_QUEUE,
    'if (item.kind === "create" && !item.isInFlight)',
    'if (item.kind === "create" && route === null && !item.isInFlight)',
  ],
};

/** Each removes a safeguard of schedules and hooks, and is caught within a few virtual years. */
export const TRIGGER_SAFEGUARDS = {
  "no check for a repeated run": ["src/edge/conversation/tracking.ts", "if (tracked.get(id)) return false;", ""],
  "no record of missed slots": ["src/features/schedules/edge/hub.ts", "?? dueAt, count - 1);", "?? dueAt, 0);"],
  "runs that overlap": ["src/features/triggers/edge/runs.ts", "if (this.checkRunning(trigger))", "if (false)"],
  "no check for a repeated delivery": ["src/features/hooks/edge/hub.ts", 'return "repeat";', ";"],
  "dropping a slot that the clocks skip": [
    "src/features/schedules/time/zones.ts",
    'earlier.getTimeZoneTransition("next")',
    "null",
  ],
  "running a slot that the clocks repeat twice": [
    "src/features/schedules/time/zones.ts",
    "if (!inRealTime)",
    "if (!inRealTime && isSkipped)",
  ],
};

/** The simulation does not run the pool, so only a test on real pi catches this. */
const ON_REAL_PI = {
  "evicting on the narrow flag": [
    DRIVER,
    "!(isSessionBusy(pi.session) || pi.session.isCompacting || pi.isSettling)",
    "!(pi.session.agent.state.isStreaming || pi.session.isCompacting || pi.isSettling)",
  ],
};

export const FAULTS = {
  ...SAFEGUARDS,
  ...MOVE_SAFEGUARDS,
  ...CHILD_SAFEGUARDS,
  ...REGRESSIONS,
  ...TRIGGER_SAFEGUARDS,
  ...ON_REAL_PI,
};
