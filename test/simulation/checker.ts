// Checks an idle world from the outside: by pi's session files, and by what Discord shows.
import { STALE_AFTER_MS } from "../../src/edge/conversation/next-submission.ts";
import { CRASH_LIMIT } from "../../src/edge/conversation/recovery.ts";
import { CHANNEL_ID } from "./world.ts";
import { ensure } from "./violation.ts";

const shownIn = ({ world, id }) => world.discord.messages.filter(({ channelId, json }) => channelId === id && !json);

export function addOutcomes(totals, outcomes) {
  for (const [outcome, times] of Object.entries(outcomes ?? {})) totals[outcome] = (totals[outcome] ?? 0) + times;
  return totals;
}

/** Returns how many messages, moves and children ended in each way. */
export function check(world, people, startedAt) {
  const { main, moves, children } = world;
  const all = people.each((person) => checkThread(world, person, startedAt));
  moves?.checkPieces();
  children?.checkOnce(main.owner.history().slice(main.lostHistory.length));
  if (!world.wasRewound && !world.wasHomeLost)
    all.push(
      moves?.verify(shownIn(main), people.of(main)),
      children?.verify(
        shownIn,
        people.each((person) => person),
      ),
    );
  return all.reduce(addOutcomes, {});
}

function checkThread(world, person, startedAt) {
  const isMain = world.machine.thread === world.main;
  if (!isMain && world.wereChildrenStopped) person.hasStopped = true;
  const shown = shownIn(world.machine.thread);
  const history = world.machine.history();
  // Each side's memory protects against the loss of the other's, so what pi had in a lost home may be read again.
  checkOnce(world.wasHomeLost ? history.slice(world.machine.lostHistory.length) : history);
  // Posts and receipts from a forgotten time cannot be kept up to date.
  if (world.wasRewound || world.wasHomeLost) return {};
  const [late] = world.machine.usedTooLate;
  ensure(late === undefined, () => `pi got "${late}", although a change or a Stop had reached the machine in time`);
  const hasGivenUp = world.discord.messages.some(({ body }) =>
    /Send again any earlier|could not be passed/.test(body.content),
  );
  if (!hasGivenUp && !person.hasRunAll) checkOrder(world, person, history);
  checkPosts(world, shown);
  checkQuestions(world, shown);
  const state = world.indexed?.state;
  ensure(!["working", "waiting", "asking"].includes(state), () => `/threads lists an idle thread as ${state}`);
  const { startedTasks } = world.machine;
  ensure(new Set(startedTasks).size === startedTasks.length, () => "a side task ran twice");

  const receipts = Map.groupBy(shown, ({ body }) => /^> \/?(m\d+)\b/m.exec(body.content)?.[1]);
  const fixes = isMain && world.check?.verify(history, shown);
  const pushes = isMain && world.pullRequest.verify(history);
  const outcomes = { ...(fixes && { Fix: fixes }), ...(pushes && { Pushed: pushes }) };
  for (const sent of person.sent) {
    const read = history.find(({ tillerId }) => tillerId === sent.id);
    const own = receipts.get(sent.label) ?? [];
    // An interaction's response that could not be edited in its 15 minutes is followed by a receipt of the bot's own.
    ensure(own.filter(({ isReply }) => !isReply).length <= 1, () => `${sent.label} has two receipts`);
    if (hasGivenUp && sent.plain && !world.stored.has(sent.id)) continue;
    const posted = own.at(-1)?.body.content.split("\n-# ")[1];
    const status = sent.plain ? plainStatus(world, sent, read, posted, shown) : posted;
    ensure(status || !(sent.isAcknowledged || world.stored.has(sent.id)), () => `${sent.label} has no receipt`);
    if (!status) continue;
    ensure(!status.startsWith("⏳"), () => `${sent.label} is still "${status}"`);
    ensure(
      Boolean(read) === status.startsWith("✓ Read by pi"),
      () => `${sent.label} says "${status}", and was ${read ? "" : "not "}read`,
    );
    ensure(
      !(status.startsWith("↩ Returned") && startedTasks.includes(sent.id) && world.machine.lostDrivers === 0),
      () => `${sent.label} ran, and was returned`,
    );
    checkAnswer(world, sent, status, read);
    ensure(hasReason(status, world, person, startedAt), () => `${sent.label} says "${status}" for no reason`);
    const [ending] = /Read|Handled|Done|Stopped|Used|Returned|Sent again|Discarded|Withdrawn|Failed/.exec(status);
    outcomes[ending] = (outcomes[ending] ?? 0) + 1;
  }
  return outcomes;
}

/** It goes by the text, because a person who repeats a command gives it a new id. */
function checkOnce(history) {
  const labels = history.flatMap(({ content }) => /^m\d+/.exec(content)?.[0] ?? []);
  ensure(new Set(labels).size === labels.length, () => `a message was read twice: ${labels}`);
}

function checkOrder(world, person, history) {
  const read = history.map(({ tillerId }) => tillerId);
  const words = () => history.map(({ content }) => content.slice(0, 8)).join();
  ensure(new Set(read).size === read.length, () => `a message was read twice: ${words()}`);
  const stored = [...world.stored.values()];
  for (const line of [
    stored.filter(({ kind }) => kind === "prompt"),
    stored.filter(({ kind }) => kind === "queued"),
    // A backfill does not see a deleted message, which the socket may still bring after it.
    person.sent.filter(({ plain, isDeleted }) => plain && !isDeleted),
  ]) {
    const ids = line.map(({ id }) => id);
    const [expected, actual] = [ids.filter((id) => read.includes(id)), read.filter((id) => ids.includes(id))];
    ensure(String(actual) === String(expected), () => `messages were read out of order: ${words()}`);
  }
}

function checkPosts(world, shown) {
  const answers = shown.map(({ body }) => body.content.split("\n")[0]).filter((content) => /^a\d+$/.test(content));
  const { answers: given } = world.machine;
  // An answer that Discord kept failing may come late or never, but only if the thread says so.
  const wasDelayed = shown.some(({ body }) => body.content.includes("may come late"));
  const others = (list) => String(list.filter((answer) => !wasDelayed || answer !== world.brokenPart));
  ensure(others(answers) === others(given), () => `pi answered ${given}, and the thread shows ${answers}`);
  ensure(
    !shown.some(({ body }) => /^\*\*(Working|Waiting|Stopping|Compacting|Out)|^-# (Waiting|⏳)/.test(body.content)),
    () => "a run or a wait never ended",
  );
  const starters = world.discord.messages.filter(
    ({ channelId, isReply, body }) =>
      channelId === CHANNEL_ID && !isReply && (body.content === "" || body.content.startsWith("**")),
  );
  const { length } = world.threads;
  ensure(
    starters.length <= length && world.discord.threads.size === length,
    () => "a message opened no thread, or two",
  );
  for (const [object, table] of [
    [world.hub, "openings"],
    [world.gateway, "queue"],
    [world.gateway, "backfills"],
  ]) {
    ensure(object.rows(table).length === 0, () => `the ${object.name} still has ${table}`);
  }
  ensure(
    world.thread.rows("posts").every((post) => post.shown),
    () => "the outbox still has a post",
  );
}

/** A question is settled at most once, and says that it was answered whenever pi got an answer. */
function checkQuestions(world, shown) {
  for (const { title, settled } of world.machine.dialogs) {
    const posts = shown.filter(({ body }) => new RegExp(`^(<@1> )?${title}(\\n|$)`).test(body.content));
    ensure(settled.length <= 1 && posts.length <= 1, () => `${title} was settled or shown twice`);
    const ending = posts[0]?.body.content.split("\n-# ")[1];
    ensure(posts.length === 0 || ending, () => `${title} is still open`);
    const isShownCorrectly = settled[0] ? /^✓|process stopped/.test(ending) : !ending?.startsWith("✓");
    ensure(isShownCorrectly, () => `${title} says "${ending}", and pi got ${JSON.stringify(settled)}`);
  }
}

/** A message answers at most one question, is not read as well, and says that it was the answer only if it was. */
function checkAnswer(world, { label, isDeleted }, status, read) {
  const decisions = world.machine.dialogs.flatMap(({ settled }) => settled);
  const uses = decisions.filter((decision) => decision?.text.split(" ")[0] === label).length;
  ensure(uses + (read ? 1 : 0) <= 1, () => `${label} reached pi more than once`);
  const isUnconfirmed = isDeleted || /before pi confirmed this answer|Sent again|Discarded/.test(status);
  ensure(
    isUnconfirmed || (uses === 1) === (status === "✓ Used as the answer"),
    () => `${label} says "${status}", and answered ${uses} questions`,
  );
}

/** Translates a plain message's reactions into a receipt's status. An edit or deletion took effect, or its author was told. */
function plainStatus(world, { id, label, plain, edits, isDeleted, wasChangedLate }, read, posted, shown) {
  const wasTold = (pattern) => shown.some(({ body }) => pattern.test(body.content) && (body.replyTo ?? id) === id);
  const isExcused = world.discordGateway.lostChanges && wasChangedLate;
  const offer = shown.find(({ body }) => body.replyTo === id && body.content === "-# ✓ Used as the answer");
  if (offer) return offer.body.content.slice("-# ".length);
  if (isDeleted) {
    ensure(
      !read || isExcused || wasTold(/that was deleted/),
      () => `${label} was deleted and read, and nobody was told`,
    );
    return read ? "✓ Read by pi" : "✕ Withdrawn";
  }
  const isCurrent = !read || edits === 0 || read.content === `${label} v${edits}`;
  ensure(
    isCurrent || isExcused || wasTold(/not seen the edit/),
    () => `${label} was read without its edit, and nobody was told`,
  );
  const reactions = [...plain.reactions].join("");
  if (reactions === "✅") return read ? "✓ Read by pi" : "✓ Handled";
  ensure(["↩️", "⚠️"].includes(reactions), () => `${label} has the reactions "${reactions}"`);
  const shared = shown.findLast(({ body }) => body.content.startsWith("**pi did not read"));
  return posted ?? shared?.body.content.split("\n-# ")[1];
}

function hasReason(status, world, person, startedAt) {
  if (/by (Stop|\/clear)/.test(status)) return person.hasStopped || world.wasDenied;
  if (/Stopped before/.test(status)) return person.hasStopped || person.hasInterrupted || world.wasDenied;
  if (/over a day/.test(status)) return world.now - startedAt > STALE_AFTER_MS;
  if (/kept stopping/.test(status)) return world.machine.lostDrivers >= CRASH_LIMIT;
  if (/this command/.test(status)) return world.machine.lostDrivers > 0;
  if (/confirmed this answer/.test(status)) return world.machine.dialogs.length > 0;
  if (/could not post/.test(status)) return world.wasDenied;
  if (status === "✓ Handled") return world.machine.hasSwallowed;
  return !status.startsWith("⚠");
}
