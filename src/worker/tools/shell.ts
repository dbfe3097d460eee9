/**
 * Runs the commands that do not come from the model, such as `/sh`, in the same place and with the same variables as
 * those of pi's bash tool.
 */
import { join } from "node:path";
import type { AgentSession, BashOperations, InlineExtension, SettingsManager } from "@earendil-works/pi-coding-agent";
import { piFolder } from "../../host/paths.ts";
import { sdk } from "../pi/sdk.ts";
import { withCommandVariables } from "../secrets/command-variables.ts";
import type { ChildTracker } from "../session/child-tracker.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { shellOperations } from "./sandboxed.ts";

/** How much of a command's output is kept for showing while it runs. Far less is shown, once the secrets are hidden. */
export const OUTPUT_KEPT = 16_000;

/** A command that is stopped ends with all of its descendants, and has a null exit code. */
export function shellOf(session: AgentSession, { sandbox }: Workspace, children: ChildTracker): BashOperations {
  return {
    async exec(command, cwd, { signal: stop, ...options }) {
      const shellPath = session.settingsManager.getShellPath();
      const inner = sandbox ? shellOperations(sandbox, shellPath) : localOperations(shellPath);
      // The descendants can be found only while the shell is alive, so they are killed before pi kills that.
      const controller = new AbortController();
      const kill = (): void => {
        children.killCommands([command]);
        controller.abort();
      };
      if (stop?.aborted) return { exitCode: null };
      stop?.addEventListener("abort", kill);
      try {
        const { exitCode } = await inner.exec(command, cwd, { ...options, signal: controller.signal });
        return { exitCode: stop?.aborted ? null : (exitCode ?? 1) };
      } catch (error) {
        if (stop?.aborted) return { exitCode: null };
        throw error;
      } finally {
        stop?.removeEventListener("abort", kill);
      }
    },
  };
}

function localOperations(shellPath: string | undefined): BashOperations {
  const local = sdk.createLocalBashOperations(shellPath ? { shellPath } : {});
  return {
    exec(command, cwd, options) {
      // Where pi is given no environment, it puts the programs that it has downloaded, such as ripgrep, on the PATH.
      const usual = options.env ?? { ...process.env, PATH: `${join(piFolder(), "bin")}:${process.env.PATH}` };
      return local.exec(command, cwd, { ...options, env: withCommandVariables(usual) });
    },
  };
}

/** Without a sandbox, this gives the project's variables to pi's bash tool. An extension's own bash tool is left in place. */
export function createVariablesExtension(settings: () => SettingsManager): InlineExtension {
  return {
    name: "tiller-variables",
    factory: (pi) => {
      pi.on("session_start", (_event, { cwd }) => {
        if (pi.getAllTools().find(({ name }) => name === "bash")?.sourceInfo.source !== "builtin") return;
        const commandPrefix = settings().getShellCommandPrefix();
        const operations = localOperations(settings().getShellPath());
        const bash = sdk.createBashToolDefinition(cwd, { operations, ...(commandPrefix && { commandPrefix }) });
        pi.registerTool({ ...bash, defaultActive: false });
      });
    },
  };
}
