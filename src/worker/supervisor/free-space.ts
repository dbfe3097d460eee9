import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../host/home.ts";

const PROBE_BYTES = 256 * 1024;

/** It writes a file, because the file system's own count knows nothing of quotas. Other errors are the session's to report. */
export function hasFreeSpace({ sessions }: Home): boolean {
  const probe = join(sessions, ".probe");
  try {
    mkdirSync(sessions, { recursive: true, mode: 0o700 });
    try {
      writeFileSync(probe, Buffer.alloc(PROBE_BYTES));
    } finally {
      rmSync(probe, { force: true });
    }
    return true;
  } catch (error) {
    return !["ENOSPC", "EDQUOT"].includes((error as NodeJS.ErrnoException).code ?? "");
  }
}
