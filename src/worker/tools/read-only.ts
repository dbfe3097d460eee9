/** Which of pi's tools it can use while it must not change a file. */
import type { AgentSession, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Workspace } from "../workspace/workspace.ts";

const SEARCH_TOOLS = ["grep", "find", "ls"];

export const READ_ONLY_REFUSAL = "This tool is not available now, because you may only read.";

/** Commands can run only where a sandbox keeps them from writing. */
export function isToolAvailable(
  { isReadOnly, sandbox }: Workspace,
  readOnlyTools: readonly string[],
  name: string,
): boolean {
  return !isReadOnly || readOnlyTools.includes(name) || (name === "bash" && sandbox !== null);
}

/**
 * Leaves the unavailable tools out of the requests to the model. They stay active, because pi records the active tools
 * in the session file, from which a fork or pi's terminal would restore them. pi takes this hook only from a tool.
 */
export function hideUnavailableTools(
  workspace: Workspace,
  readOnlyTools: readonly string[],
): NonNullable<ToolDefinition["prepareLoadout"]> {
  return ({ declared }) => ({
    hiddenDeclarations: declared
      .map(({ name }) => name)
      .filter((name) => !isToolAvailable(workspace, readOnlyTools, name)),
  });
}

export function setReadOnly(session: AgentSession, workspace: Workspace, isReadOnly: boolean): undefined {
  if (workspace.isReadOnly === isReadOnly) return;
  workspace.setReadOnly(isReadOnly);
  // pi usually searches with commands. Setting the tools also makes it call `prepareLoadout` again.
  const added = isReadOnly && !workspace.sandbox ? SEARCH_TOOLS : [];
  session.setActiveToolsByName([...session.getActiveToolNames(), ...added]);
}
