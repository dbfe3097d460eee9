/** What the jobs of `featureGrowth` share: their type, the model's script, and a person's actions in a thread. */
import { InteractionResponseType } from "discord-api-types/v10";
import type { Channel, Message } from "../../src/playground/discord/world.ts";
import type { Script } from "../../src/playground/model.ts";
import { answerTo, type Harness, type Server } from "../harness.ts";
import type { Tiller, TillerOptions } from "../products.ts";

interface Setting {
  readonly size: number;
  readonly harness: Harness;
  readonly tiller: Tiller;
  /** The project's folder, which is not a repository yet. */
  readonly folder: string;
  /** A new thread. */
  readonly thread: Thread;
}

export interface GrowingJob {
  readonly name: string;
  /** Ten times the usual size. */
  readonly size: number;
  readonly options?: (size: number, harness: Harness) => TillerOptions;
  /** Returns the function that runs the job. */
  readonly prepare: (setting: Setting) => Promise<() => Promise<unknown>>;
}

/** "$ COMMAND" runs a command, "start PROMPT" starts a child thread, and "read COUNT" reads a file that often. */
export const commandScript: Script = ({ messages }) => {
  const [line = ""] = messages.findLast(({ role }) => role === "user")?.text.split("\n") ?? [];
  const [, verb, rest = ""] = (messages.at(-1)?.role === "user" && /^(\$|start|read) (.*)/.exec(line)) || [];
  if (verb === "$") return { tools: [{ name: "bash", args: { command: rest } }] };
  if (verb === "start") return { tools: [{ name: "start_thread", args: { prompt: rest } }] };
  const read = { name: "read", args: { path: "folder-0/file-0.txt" } };
  if (verb === "read") return { tools: Array.from({ length: Number(rest) }, () => read) };
  return { text: answerTo(verb === undefined && /^(\$|start|read) /.test(line) ? "the task" : line) };
};

export class Thread {
  readonly channel: Channel;
  readonly #server: Server;

  constructor(server: Server) {
    this.channel = server.newThread();
    this.#server = server;
  }

  /** Waits for a message that matches, and is newer than the one with the id `after`. */
  async shows(pattern: RegExp, after: string = ""): Promise<Message> {
    const find = (): Message | undefined =>
      this.channel.messages.findLast(({ id, content }) => id > after && pattern.test(content));
    for (let found = find(); ; found = find()) {
      if (found) return found;
      await this.#server
        .shows(() => find() !== undefined)
        .catch((cause: unknown) => {
          const shown = this.channel.messages.map(({ content }) => content).join("\n\n");
          throw new Error(`The thread never showed ${pattern}. It shows:\n${shown}`, { cause });
        });
    }
  }

  /** Uses a command, and waits for a new message that matches. */
  async command(name: string, values: Record<string, string>, pattern: RegExp): Promise<Message> {
    const { client, world } = this.#server.discord;
    const after = world.newId();
    await client.send(client.command(world.owner, this.channel, name, values));
    return this.shows(pattern, after);
  }

  /** Waits until pi's run has ended. */
  ask(prompt: string): Promise<Message> {
    return this.command("pi", { prompt }, /^\*\*Done\*\*/);
  }

  /** Presses a button, fills in the form with `typed` if one opens, and waits for a new message that matches. */
  async press(message: Message, label: string, pattern: RegExp, typed: string = ""): Promise<Message> {
    const { client, world } = this.#server.discord;
    const after = world.newId();
    const { callback } = await client.send(client.button(world.owner, message, label));
    if (callback?.type === InteractionResponseType.Modal)
      await client.send(client.modal(world.owner, this.channel, callback.data, typed, message));
    return this.shows(pattern, after);
  }
}
