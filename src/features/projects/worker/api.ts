/** What other features can do with the thread's project, from a session process. */
import type { SessionScope } from "../../../worker/feature-api/session.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import type { SettingsCalls } from "./settings.ts";

/**
 * Saves the `check` of the thread's project, and resolves when the thread's record has it. Call it only once the owner
 * has agreed. It rejects with the cause and the fix.
 */
export function saveCheck({ callSupervisor }: Pick<SessionScope, "callSupervisor">, command: string): Promise<void> {
  return remoteCalls<SettingsCalls>(callSupervisor).saveProjectCheck(command);
}
