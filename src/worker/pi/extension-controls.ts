/**
 * A thread has no command line and no keyboard, so each flag and each shortcut of an extension is offered as a command:
 * `/run --plan`, `/run ctrl+alt+p`.
 */
import type { AgentSession, ExtensionCommandContext, ExtensionFlag } from "@earendil-works/pi-coding-agent";
import type { ExtensionState } from "./extension-state.ts";

type Handler = (args: string, context: ExtensionCommandContext) => Promise<void>;

/** `state` is null for a session that only lists its commands. */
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
