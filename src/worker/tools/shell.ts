/** Runs the commands that do not come from the model, such as `/sh`, in the same place as those of pi's bash tool. */
import type { AgentSession, BashOperations } from "@earendil-works/pi-coding-agent";
import { sdk } from "../pi/sdk.ts";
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
      const inner = sandbox
        ? shellOperations(sandbox, shellPath)
        : sdk.createLocalBashOperations(shellPath ? { shellPath } : {});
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
