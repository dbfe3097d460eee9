/** The flags and shortcuts of extensions, and what a thread remembers about its extensions. */
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { AgentSession, ExtensionCommandContext, ExtensionFlag } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";

type Handler = (args: string, context: ExtensionCommandContext) => Promise<void>;

/**
 * A thread has no command line and no keyboard, so each flag and each shortcut of an extension is offered as a command:
 * `/run --plan`, `/run ctrl+alt+p`. `state` is null for a session that only lists its commands.
 */
export function addControlCommands(session: AgentSession, state: ExtensionState | null): void {
  for (const { flags, shortcuts, commands, sourceInfo } of session.resourceLoader.getExtensions().extensions) {
    const add = (name: string, description: string | undefined, handler: Handler): void => {
      if (!commands.has(name)) commands.set(name, { name, sourceInfo, handler, ...(description && { description }) });
    };
    for (const flag of flags.values())
      add(`--${flag.name}`, flag.description, async (args, context) => {
        await context.waitForIdle();
        const value = flagValueOf(flag, args.trim());
        state?.setFlag(flag.name, value);
        const { flagValues } = session.resourceLoader.getExtensions().runtime;
        const effective = value ?? flag.default;
        if (effective === undefined) flagValues.delete(flag.name);
        else flagValues.set(flag.name, effective);
        context.ui.notify(`--${flag.name} is now ${value === undefined ? "unset" : String(value)} in this thread.`);
        // Extensions read their flags when they start.
        await context.reload();
      });
    for (const { shortcut, description, handler } of shortcuts.values())
      add(shortcut, description, async (_args, context) => handler(context));
  }
}

function flagValueOf({ name, type }: ExtensionFlag, argument: string): boolean | string | undefined {
  if (type === "string") return argument || undefined;
  if (["", "true", "on"].includes(argument)) return true;
  if (["false", "off"].includes(argument)) return false;
  throw new Error(`--${name} takes "on" or "off".`);
}

const WARNINGS_KEPT = 200;

const stateSchema = v.object({
  flags: v.optional(v.record(v.string(), v.union([v.boolean(), v.string()])), {}),
  warnings: v.optional(v.array(v.string()), []),
});
type State = v.InferOutput<typeof stateSchema>;

/**
 * What a thread remembers about its extensions from one process to the next. It is not in the session file, because pi
 * writes that only once the model has been sent a message.
 */
export class ExtensionState {
  readonly #path: string;
  #state: State;

  constructor(home: Home, threadId: string) {
    this.#path = join(home.sessions, `${threadId}.extensions.json`);
    try {
      this.#state = v.parse(stateSchema, JSON.parse(readFileSync(this.#path, "utf8")));
    } catch {
      this.#state = v.parse(stateSchema, {});
    }
  }

  get flags(): Readonly<State["flags"]> {
    return this.#state.flags;
  }

  /** An undefined value removes the flag. */
  setFlag(name: string, value: boolean | string | undefined): void {
    const { [name]: _previous, ...others } = this.#state.flags;
    this.#save({ flags: value === undefined ? others : { ...others, [name]: value } });
  }

  /** Returns false if the thread has had this warning before. */
  recordWarning(cause: string): boolean {
    const digest = hash("sha256", cause, "base64url");
    if (this.#state.warnings.includes(digest)) return false;
    try {
      this.#save({ warnings: [...this.#state.warnings, digest].slice(-WARNINGS_KEPT) });
    } catch {
      // On a full disk, the next process repeats the warning.
    }
    return true;
  }

  #save(changes: Partial<State>): void {
    this.#state = { ...this.#state, ...changes };
    writeFileAtomic(this.#path, JSON.stringify(this.#state));
  }
}
