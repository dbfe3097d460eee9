/**
 * The entry point of `tiller open`, which continues a thread's session in pi's own terminal. It runs in the CLI's
 * process.
 */
import { execa } from "execa";
import * as featureList from "../features/session.ts";
import { type Home, sessionFile } from "../host/home.ts";
import type { WorkspaceRecord } from "../host/workspace-records.ts";
import { SetupError } from "../protocol/settings.ts";
import { findCloneRoot } from "./git/layout.ts";
import { collectSessionFeatures } from "./pi/features.ts";
import { projectResourceFlags } from "./pi/project-resources.ts";
import { PI_CLI, sdk } from "./pi/sdk.ts";
import { trustOf } from "./pi/services.ts";
import { HANDOFF_ENTRY_TYPE } from "./session/recorded-events.ts";
import { Workspace } from "./workspace/workspace.ts";

interface TerminalOptions {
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
  if (worktree?.isUntrusted)
    throw new SetupError(
      "This thread has a fork's code, and pi's terminal would run it outside the sandbox. Press Trust this fork in the thread first.",
    );
  const agentDir = sdk.getAgentDir();
  // pi's terminal runs outside the sandbox. Only git runs inside, because commands may have written its hooks.
  const workspace = new Workspace(home, threadId, record);
  const { hooks } = collectSessionFeatures(featureList);
  await workspace.open({ folders: { home, agentDir }, hooks, inform: () => {} });
  const path = sessionFile(home, threadId, session);
  sdk.SessionManager.open(path, home.sessions, folder).appendCustomEntry(HANDOFF_ENTRY_TYPE);
  const flags = await trustFlags(record, agentDir);
  // In the project's own folder, hooks are protected, and the sandbox's git could not commit.
  const PATH = (worktree && workspace.sandbox?.outsidePath) ?? env.PATH;
  const options = { cwd: folder, env: { ...env, PATH }, extendEnv: false, stdio: "inherit", reject: false } as const;
  const { exitCode = 1 } = await execa(
    process.execPath,
    [PI_CLI, "--session", path, ...flags, ...piArguments],
    options,
  );
  workspace.inform = (event) => event.kind === "warning" && console.error(event.cause);
  await workspace.publisher?.publish();
  await workspace.sandbox?.close();
  return exitCode;
}

async function trustFlags({ worktree, project }: WorkspaceRecord, agentDir: string): Promise<string[]> {
  const isTrusted = (await trustOf(project.folder, agentDir)) === true;
  // pi would load `.pi` from the folder in which it runs, and the thread may have written that one.
  if (worktree) return ["--no-approve", ...(isTrusted ? await projectResourceFlags(project.folder, agentDir) : [])];
  // pi does not know that a clone inherits no trust from its parent folder or from the default.
  return !isTrusted && findCloneRoot(project.folder) !== null ? ["--no-approve"] : [];
}
