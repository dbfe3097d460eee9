/** Continues a thread's session in pi's own terminal. */
import { join } from "node:path";
import { getAgentDir, getPackageDir, SessionManager } from "@earendil-works/pi-coding-agent";
import { execa } from "execa";
import { type Home, sessionFile } from "../../host/home.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { Workspace } from "../session/workspace.ts";
import { TERMINAL_MARK } from "./recorded-events.ts";
import { trustOf } from "./services.ts";

export interface Visit {
  readonly home: Home;
  readonly threadId: string;
  readonly record: WorkspaceRecord;
  readonly session: number;
  readonly env: NodeJS.ProcessEnv;
  readonly piArguments: readonly string[];
}

/** The session must have been borrowed. Gives pi's exit status. */
export async function runInTerminal({ home, threadId, record, session, env, piArguments }: Visit): Promise<number> {
  const { folder, project, worktree } = record;
  await new Workspace(home, threadId, record).prepareFolder();
  const path = sessionFile(home, threadId, session);
  SessionManager.open(path, home.sessions, folder).appendCustomEntry(TERMINAL_MARK);
  // pi would take a worktree for a project that it has never seen.
  const trust = worktree && trustOf(project.folder, getAgentDir(), folder) === true ? ["--approve"] : [];
  const pi = join(getPackageDir(), "dist", "bundle", "cli.js");
  const options = { cwd: folder, env, extendEnv: false, stdio: "inherit", reject: false } as const;
  return (await execa(process.execPath, [pi, "--session", path, ...trust, ...piArguments], options)).exitCode ?? 1;
}
