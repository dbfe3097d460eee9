/** Makes sure that no session process, and nothing that one started, outlives the supervisor, even after `kill -9`. */
import { spawn } from "node:child_process";
import type { Home } from "../../host/home.ts";
import { entryPoint, PRELOAD } from "../../host/package-files.ts";

/**
 * A frozen session process cannot notice that the supervisor has gone. So a shell waits for its input to close, which
 * the system does when the supervisor ends, and then runs reaper-main.ts.
 */
export function startReaper({ families, placeholders }: Home, workerId: string): void {
  const script = [process.execPath, "--import", PRELOAD, entryPoint("worker/reaper-main")];
  const command = [...script, families, placeholders, workerId];
  spawn("/bin/sh", ["-c", 'read -r _; exec "$@"', "sh", ...command], {
    stdio: ["pipe", "ignore", "ignore"],
    cwd: "/",
    detached: true,
  });
}
