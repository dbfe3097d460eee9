/** Sends both products a second message at each moment at which pi can lose it, and checks pi's session file. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import type { Channel } from "../../src/playground/discord/world.ts";
import { listen } from "../../src/playground/loopback.ts";
import type { Row } from "../figures.ts";
import { createRepository } from "../fixtures.ts";
import type { Measure } from "../measure.ts";
import { type Product, startBot, startTiller } from "../products.ts";
import { type Harness, until } from "../harness.ts";

/** Long enough for a message to reach pi, or to be held back. */
const ARRIVAL_MS = 250;
const RESTART_MS = 4_000;
/** After a restart, a product has this long to read what it was sent, so that a late message does not count as lost. */
const RECOVERY_MS = 15_000;
const HOOKS = ["input", "before_agent_start", "agent_settled", "session_before_compact", "context"] as const;
type Hook = (typeof HOOKS)[number];

interface Scenario {
  /** Sends the next plain message. */
  readonly send: () => void;
  readonly command: (name: string) => Promise<unknown>;
  readonly restart: () => Promise<void>;
  /** Holds pi in its next handler of this kind, from `start` until `meanwhile` has had its effect. */
  readonly during: (hook: Hook, start: () => unknown, meanwhile: () => unknown) => Promise<void>;
  readonly slowInput: () => void;
}

const MOMENTS: Readonly<Record<string, (scenario: Scenario) => unknown>> = {
  "in the gap between pi's two flags": ({ during, send }) => during("before_agent_start", send, send),
  "in the same tick"({ send }) {
    send();
    send();
  },
  "with every input handler slow"({ slowInput, send }) {
    slowInput();
    send();
    send();
  },
  "with only the first input handler slow": ({ during, send }) => during("input", send, send),
  async "and a second while an agent_settled handler runs, and a third in the next run"({ during, send }) {
    await during("agent_settled", send, () => {
      send();
      send();
    });
    await during("context", () => {}, send);
  },
  "during compaction": ({ during, send, command }) => during("session_before_compact", () => command("compact"), send),
  async "just before a stop, and another after it"({ during, send, command }) {
    await during("context", send, async () => {
      send();
      await pause(ARRIVAL_MS).then(() => command("stop"));
    });
    await pause(ARRIVAL_MS).then(send);
  },
  async "just before a crash, another during the restart, and one after it"({ during, send, restart }) {
    await during("context", send, async () => {
      send();
      await pause(ARRIVAL_MS).then(restart).then(send);
    });
    await pause(RESTART_MS).then(send);
  },
};

interface Handlers {
  held: { readonly hook: Hook; readonly reached: () => void; readonly released: Promise<void> } | null;
  isInputSlow: boolean;
}

/** Installs a pi extension whose handlers wait for as long as they are told to. */
async function installHandlers(harness: Harness): Promise<Handlers> {
  const handlers: Handlers = { held: null, isInputSlow: false };
  const server = await listen(async ({ url }) => {
    const { held, isInputSlow } = handlers;
    if (held && url.endsWith(`/${held.hook}`)) {
      handlers.held = null;
      held.reached();
      await held.released;
    } else if (isInputSlow && url.endsWith("/input")) await pause(ARRIVAL_MS);
    return new Response();
  });
  harness.defer(() => server.stop());
  mkdirSync(join(harness.agentDir, "extensions"));
  const source = `export default (pi) => ${JSON.stringify(HOOKS)}.forEach((hook) => pi.on(hook, async () => void (await fetch("${server.url}/" + hook))));`;
  writeFileSync(join(harness.agentDir, "extensions", "hold.js"), source);
  return handlers;
}

interface Outcomes {
  sent: number;
  /** Neither read nor returned with a button to run it. */
  lost: number;
  /** Read after a later one. */
  reordered: number;
  handedBack: number;
}

function countOutcomes({ sessions }: Product, thread: Channel, sent: readonly string[]): Outcomes {
  const entries = SessionManager.open(join(sessions, `${thread.id}-0.jsonl`)).getEntries();
  const said = entries.flatMap((entry) =>
    entry.type === "message" && entry.message.role === "user" ? [JSON.stringify(entry.message.content)] : [],
  );
  const read = said.map((content) => sent.findIndex((text) => content.includes(text))).filter((index) => index >= 0);
  const unread = sent.filter((_, index) => !read.includes(index));
  const handedBack = unread.filter((text) =>
    thread.messages.some(({ content, components }) => content.includes(text) && components.length > 0),
  ).length;
  const reordered = read.filter((index, at) => read.slice(0, at).some((earlier) => earlier >= index)).length;
  return { sent: sent.length, lost: unread.length - handedBack, reordered, handedBack };
}

async function runScenario(
  product: Product,
  handlers: Handlers,
  moment: (scenario: Scenario) => unknown,
): Promise<Outcomes> {
  const { server } = product;
  const thread = server.newThread();
  for (const text of ["one", "two"]) await server.turn(thread, `${thread.id} ${text}`).then(() => server.quiet(100));
  const sent: string[] = [];
  let recoveredBy = 0;
  await moment({
    send(): void {
      const text = `message ${sent.length} of ${thread.id}`;
      sent.push(text);
      server.write(thread, text);
    },
    command: (name) => server.command(thread, name),
    restart: () => product.restart().then(() => void (recoveredBy = Date.now() + RECOVERY_MS)),
    slowInput: () => void (handlers.isInputSlow = true),
    async during(hook, start, meanwhile): Promise<void> {
      const [reached, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
      handlers.held = { hook, reached: reached.resolve, released: released.promise };
      await Promise.all([start(), reached.promise]);
      await meanwhile();
      await pause(ARRIVAL_MS).then(released.resolve);
    },
  });
  await server.quiet(4 * ARRIVAL_MS);
  handlers.isInputSlow = false;
  await until(async () => Date.now() > recoveredBy || countOutcomes(product, thread, sent).lost === 0);
  return countOutcomes(product, thread, sent);
}

export const moments: Measure = async (harness, scaled) => {
  createRepository(harness.folder, 100);
  const handlers = await installHandlers(harness);
  const products = [await startTiller(harness), await startBot(harness)];
  const rows: Row[] = [];
  for (const [name, moment] of Object.entries(MOMENTS)) {
    const tallies = products.map((product) => ({ product, sent: 0, lost: 0, reordered: 0, handedBack: 0 }));
    for (let round = 0; round < scaled(5); round++) {
      for (const tally of tallies) {
        const more = await runScenario(tally.product, handlers, moment);
        for (const key of ["sent", "lost", "reordered", "handedBack"] as const) tally[key] += more[key];
      }
    }
    const words = tallies.map(
      ({ product, sent, lost, reordered, handedBack }) =>
        `${product.name}: ${lost} lost, ${reordered} reordered${handedBack ? `, ${handedBack} handed back` : ""} of ${sent}`,
    );
    const isMet = tallies[0]?.lost === 0 && tallies[0].reordered === 0;
    const data = Object.fromEntries(tallies.map(({ product, ...counts }) => [product.name, counts]));
    rows.push({
      measure: `A message ${name}`,
      result: words.join("; "),
      goal: { text: "none lost or reordered", isMet },
      data,
    });
  }
  return rows;
};
