/** What surrounds both products: a scratch folder, the scripted model, and a stand-in for Discord for each. */
import { on } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { ChannelType } from "discord-api-types/v10";
import type { RateLimits } from "../src/playground/discord/rate-limits.ts";
import { type Discord, startDiscord } from "../src/playground/discord/server.ts";
import type { Channel, Message, WorldEvent } from "../src/playground/discord/world.ts";
import { type Script, startModel } from "../src/playground/model.ts";

const WAIT_TIMEOUT_MS = 300_000;
/** Long enough for the worker to load its next spare process. */
export const SPARE_MS = 2_500;
const NO_LIMIT = { calls: 1e9, windowMs: 1_000 };

/** Registers a cleanup function. They run in reverse order when the measure ends. */
export type Defer = (stop: () => unknown) => void;

export interface Harness {
  readonly root: string;
  readonly folder: string;
  readonly agentDir: string;
  readonly env: NodeJS.ProcessEnv;
  readonly defer: Defer;
  script: Script;
  /** Resolves with the time at which the model is next asked about this message. */
  asked(text: string): Promise<number>;
}

export const answerTo = (text: string): string => `Answer to ${text}`;

export async function startHarness(defer: Defer): Promise<Harness> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "tiller-bench-")));
  defer(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const [folder, agentDir] = [join(root, "project"), join(root, "agent")];
  for (const path of [folder, agentDir]) mkdirSync(path);
  writeFileSync(join(agentDir, "settings.json"), JSON.stringify({ compaction: { keepRecentTokens: 1 } }));
  const awaited = new Map<string, (at: number) => void>();
  const model = await startModel((request) => {
    const text = request.messages.at(-1)?.text ?? "";
    awaited.get(text)?.(performance.now());
    awaited.delete(text);
    return harness.script(request);
  });
  defer(() => model.stop());
  model.configure(agentDir);
  const harness: Harness = {
    root,
    folder,
    agentDir,
    defer,
    env: { PATH: process.env.PATH, HOME: root, TMPDIR: root, PI_OFFLINE: "1", PI_CODING_AGENT_DIR: agentDir },
    script: ({ messages }) => ({ text: answerTo(messages.at(-1)?.text ?? "") }),
    asked: (text) => new Promise((resolve) => awaited.set(text, resolve)),
  };
  return harness;
}

/** Drives one stand-in Discord server as a user would. */
export class Server {
  readonly discord: Discord;
  readonly #awaited = new Map<string, (at: number) => void>();
  #calledAt = 0;
  #lastPost = "";
  /** The round trip of each REST call. Half of it passes before Discord acts, and half before the bot has the response. */
  latencyMs = 0;

  static async start(harness: Harness, limits: RateLimits = { route: NO_LIMIT, global: NO_LIMIT }): Promise<Server> {
    const discord = await startDiscord(limits);
    harness.defer(() => discord.stop());
    return new Server(discord);
  }

  constructor(discord: Discord) {
    this.discord = discord;
    discord.intercept = async (_call, serve) => {
      this.#calledAt = performance.now() + this.latencyMs;
      if (this.latencyMs === 0) return serve();
      const response = await pause(this.latencyMs / 2).then(serve);
      return pause(this.latencyMs / 2, response);
    };
    discord.world.on("event", (event: WorldEvent) => {
      if (event.name === "MESSAGE_CREATE" || event.name === "MESSAGE_UPDATE") this.#lastPost = event.message.content;
      // An answer can end with a line of small text, such as the summary of its changes.
      if (event.name === "MESSAGE_CREATE")
        this.#awaited.get(this.#lastPost.replace(/\n-# .*$/s, ""))?.(performance.now());
    });
  }

  newThread(parent: Channel = this.discord.world.general): Channel {
    return this.discord.world.addChannel("thread", { type: ChannelType.PublicThread, parentId: parent.id });
  }

  /** Resolves with the time of the initial response. */
  async command(channel: Channel, name: string, prompt?: string): Promise<number> {
    const { client, world } = this.discord;
    await client.send(client.command(world.owner, channel, name, prompt === undefined ? {} : { prompt }));
    return performance.now();
  }

  write(channel: Channel, text: string): Message {
    return this.discord.world.write(channel, this.discord.world.owner, text);
  }

  answered(text: string): Promise<number> {
    return this.posted(answerTo(text));
  }

  /** Resolves with the time at which the bot posts this. */
  posted(content: string): Promise<number> {
    return new Promise<number>((resolve, reject) => {
      const fail = (): void => reject(new Error(`"${content}" was never posted. The last post was: ${this.#lastPost}`));
      const timer = setTimeout(fail, WAIT_TIMEOUT_MS).unref();
      this.#awaited.set(content, (at) => {
        clearTimeout(timer);
        this.#awaited.delete(content);
        resolve(at);
      });
    });
  }

  /** Resolves with the time of the first change in Discord after which the condition holds. */
  async shows(condition: () => boolean): Promise<number> {
    for await (const _ of on(this.discord.world, "change", { signal: AbortSignal.timeout(WAIT_TIMEOUT_MS) }))
      if (condition()) break;
    return performance.now();
  }

  /** Runs one turn with `/pi`. It then drops old messages, because the stand-in searches a channel linearly. */
  async turn(channel: Channel, text: string): Promise<void> {
    await Promise.all([this.answered(text), this.command(channel, "pi", text)]);
    channel.messages.splice(0, channel.messages.length - 30);
  }

  /** Waits until the bot has made no call for this long, so that one sample's work does not slow the next. */
  async quiet(milliseconds: number = 25): Promise<void> {
    do await pause(milliseconds);
    while (performance.now() - this.#calledAt < milliseconds);
  }
}

export async function until(condition: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + WAIT_TIMEOUT_MS;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Never happened: ${String(condition)}`);
    await pause(20);
  }
}

/** Runs `work` for each number below `count`, with at most `concurrency` calls at once. */
export async function runConcurrently(
  count: number,
  concurrency: number,
  work: (index: number, lane: number) => Promise<void>,
): Promise<void> {
  let next = 0;
  const run = async (_: unknown, lane: number): Promise<void> => {
    while (next < count) await work(next++, lane);
  };
  await Promise.all(Array.from({ length: concurrency }, run));
}
