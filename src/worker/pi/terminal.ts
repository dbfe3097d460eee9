/** Continues a thread's session in pi's own terminal. */
import { execa } from "execa";
import { type Home, sessionFile } from "../../host/home.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { withGitIn } from "../git/confinement.ts";
import { sandboxFor } from "../sandbox/sandbox.ts";
import { Workspace } from "../session/workspace.ts";
import { HANDOFF_ENTRY_TYPE } from "../session/recorded-events.ts";
import { trustOfThread } from "./services.ts";
import { PI_CLI, sdk } from "./sdk.ts";

export interface TerminalOptions {
  readonly home: Home;
  readonly threadId: string;
  readonly record: WorkspaceRecord;
  readonly session: number;
  readonly env: NodeJS.ProcessEnv;
  readonly piArguments: readonly string[];
}

/** The caller must hold the session's hand-off. Returns pi's exit status. */
export async function runInTerminal({
  home,
  threadId,
  record,
  session,
  env,
  piArguments,
}: TerminalOptions): Promise<number> {
  const { folder, worktree } = record;
  const agentDir = sdk.getAgentDir();
  // The worktree may have to be checked out again, which happens in the sandbox. pi's terminal runs outside it.
  const sandbox = sandboxFor({ home, agentDir }, threadId, record);
  await withGitIn(sandbox, () => new Workspace(home, threadId, record).prepareFolder());
  const path = sessionFile(home, threadId, session);
  sdk.SessionManager.open(path, home.sessions, folder).appendCustomEntry(HANDOFF_ENTRY_TYPE);
  // pi would treat a worktree as an unknown project, and ask about trust again.
  const trust = worktree ? await trustOfThread(record, agentDir) : null;
  const trustFlags = trust === null ? [] : [trust ? "--approve" : "--no-approve"];
  const options = { cwd: folder, env, extendEnv: false, stdio: "inherit", reject: false } as const;
  return (
    (await execa(process.execPath, [PI_CLI, "--session", path, ...trustFlags, ...piArguments], options)).exitCode ?? 1
  );
}
