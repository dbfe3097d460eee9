// Judges a world at rest from the outside: by pi's files and by what Discord shows.
import { STALE_AFTER_MS } from "../../src/edge/thread/next-step.ts";
import { CRASH_LIMIT } from "../../src/edge/thread/recovery.ts";
import { CHANNEL_ID } from "./world.ts";

export class Violation extends Error {}

function demand(holds, what) {
  if (!holds) throw new Violation(what());
}

/** Gives how many messages ended in each way. */
export function check(world, person, startedAt) {
  const shown = world.discord.messages.filter(({ channelId }) => channelId === world.threadId);
  const read = [...world.machine.files.values()].flat().flatMap(({ message }) => message.tillerId ?? []);
  const receipts = Map.groupBy(shown, ({ body }) => /^> \/?(m\d+)$/m.exec(body.content)?.[1]);
  const endings = {};

  demand(new Set(read).size === read.length, () => `a message was read twice: ${read}`);
  for (const isQueued of [false, true]) {
    const inLine = (id) => id.startsWith("m") && (world.stored.get(id)?.kind === "queued") === isQueued;
    const expected = [...world.stored.keys()].filter((id) => inLine(id) && read.includes(id));
    demand(String(read.filter(inLine)) === String(expected), () => `read as ${read}, but stored as ${expected}`);
  }

  for (const { id, isAcknowledged } of person.sent) {
    // A first answer that could not be edited in its 15 minutes is followed by a receipt of the bot's own.
    const all = receipts.get(id) ?? [];
    demand(all.filter(({ isReply }) => !isReply).length <= 1, () => `${id} has two receipts`);
    demand(all.length > 0 || !(isAcknowledged || world.stored.has(id)), () => `${id} has no receipt`);
    if (all.length === 0) continue;
    const status = all.at(-1).body.content.split("\n-# ")[1];
    demand(!status.startsWith("⏳"), () => `${id} is still "${status}"`);
    demand(
      read.includes(id) === (status === "✓ Read by pi"),
      () => `${id} says "${status}", and pi's file has ${read}`,
    );
    const hasReason =
      (!/by (Stop|\/clear)/.test(status) || person.hasStopped || world.wasDenied) &&
      (!/over a day/.test(status) || world.now - startedAt > STALE_AFTER_MS) &&
      (!status.startsWith("⚠") ||
        (/worker stopped \d times/.test(status) && world.machine.losses >= CRASH_LIMIT) ||
        (/this command/.test(status) && world.machine.losses > 0) ||
        (/could not post/.test(status) && world.wasDenied));
    demand(hasReason, () => `${id} says "${status}" for no reason`);
    const ending = /Read|Handled|Returned|Sent again|Discarded|Failed/.exec(status)[0];
    endings[ending] = (endings[ending] ?? 0) + 1;
  }

  const answers = shown.map(({ body }) => body.content).filter((content) => /^a\d+$/.test(content));
  const { answers: given } = world.machine;
  demand(String(answers) === String(given), () => `pi answered ${given}, and the thread shows ${answers}`);
  demand(
    !shown.some(({ body }) => /^\*\*(Working|Stopping|Compacting|Out)/.test(body.content)),
    () => "a run never ended",
  );
  const starters = world.discord.messages.filter(({ channelId, isReply }) => channelId === CHANNEL_ID && !isReply);
  demand(starters.length <= 1 && world.discord.threads.size === 1, () => "there is not exactly one thread");
  demand(world.hub.rows("openings").length === 0, () => "the Hub still has an opening");
  demand(
    world.thread.rows("posts").every((post) => post.shown),
    () => "the outbox still has a post",
  );
  return endings;
}
