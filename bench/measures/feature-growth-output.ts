/** The jobs whose work grows with what is served, printed or said. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { Agent, type IncomingMessage, request, type RequestOptions } from "node:http";
import { buffer } from "node:stream/consumers";
import { createRepository } from "../fixtures.ts";
import { runConcurrently, until } from "../harness.ts";
import type { GrowingJob } from "./feature-growth-thread.ts";
import { addConversations, isWhole } from "./search.ts";

const MODULE_BYTES = 20_000;
/** A browser opens this many to one host. */
const CONNECTIONS = 6;
const SERVER = `http.createServer((_, response) => response.end(Buffer.alloc(${MODULE_BYTES}, "a"))).listen(3000)`;

/** A development server sends each module of a page on its own, and a usual app has 300. */
export const preview: GrowingJob = {
  name: "A preview's page of 3,000 modules, 60 MB",
  size: 3_000,
  async prepare({ size, harness, folder, thread }) {
    createRepository(folder, 100);
    await thread.ask(`$ node -e '${SERVER}' > /dev/null 2>&1 &`);
    await thread.shows(/^\*\*A server is listening/);
    const { content } = await thread.command("preview", {}, /^\*\*Preview of port/);
    const { origin, host, port, pathname, hash } = new URL(/\]\(<(.*?)>\)/.exec(content)?.[1] ?? "");
    const agent = new Agent({ keepAlive: true });
    harness.defer(() => agent.destroy());
    // Node leaves names under `localhost` to the system, which may not know them.
    const send = async (options: RequestOptions, body?: string): Promise<IncomingMessage> =>
      (await once(request({ host: "127.0.0.1", port, agent, ...options }).end(body), "response"))[0] as IncomingMessage;
    const admitted = await send({ method: "POST", path: pathname, headers: { host, origin } }, hash.slice(1));
    const [cookie] = admitted.resume().headers["set-cookie"]?.[0]?.split(";") ?? [];
    return () =>
      runConcurrently(size, CONNECTIONS, async (index) => {
        const body = await buffer(await send({ path: `/${index}.js`, headers: { host, cookie } }));
        assert.equal(body.length, MODULE_BYTES);
      });
  },
};

/** The check fails once, so that its output goes to pi and to the thread. A verbose test suite prints 10 MB. */
export const loudCheck: GrowingJob = {
  name: "A check that prints 100 MB, and fails",
  size: 100,
  options: (megabytes) => ({ check: `yes "ok - a test that has a long name" | head -c ${megabytes * 1e6}; false` }),
  async prepare({ folder, thread }) {
    createRepository(folder, 100);
    await thread.ask("hello");
    return () => thread.command("pi", { prompt: "$ echo edited > new.txt" }, /^\*\*The check failed/);
  },
};

export const search: GrowingJob = {
  name: "Ten searches of 1,000 conversations, for four common words",
  size: 1_000,
  options: (count, harness) => ({ beforeWorker: (edge) => addConversations(harness, edge, count) }),
  async prepare({ tiller, folder }) {
    createRepository(folder, 100);
    const { client, world } = tiller.server.discord;
    const findsAll = async (): Promise<boolean> => {
      const values = { search: "thread worker message sandbox" };
      const { original } = await client.send(client.command(world.owner, world.general, "threads", values));
      return isWhole(original?.content ?? "");
    };
    // The worker first builds the transcripts that it lacks.
    await until(findsAll);
    return () => runConcurrently(10, 1, () => until(findsAll));
  },
};

export const steps: GrowingJob = {
  name: "A run of 500 steps, and its Steps",
  size: 500,
  async prepare({ size, folder, thread }) {
    createRepository(folder, 100);
    await thread.ask("hello");
    return async () => thread.press(await thread.ask(`read ${size}`), "Steps", /^\*\*\d+ steps\*\*/);
  },
};
