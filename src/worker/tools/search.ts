/** Runs pi's grep or find tool in a sandbox's agent. Loading pi takes half a second, so it is loaded once, at the first search. */
import { describeError } from "../../protocol/text.ts";
import type { Search, SearchResult } from "../sandbox/agent-client.ts";

export async function search({ tool, input, cwd, agentDir }: Search, signal: AbortSignal): Promise<SearchResult> {
  // pi would otherwise try to download a missing program into its own folder.
  Object.assign(process.env, { PI_OFFLINE: "1", PI_CODING_AGENT_DIR: agentDir });
  const { sdk } = await import("../pi/sdk.ts");
  try {
    const create = tool === "grep" ? sdk.createGrepTool : sdk.createFindTool;
    const { content } = await create(cwd).execute("", input as { pattern: string }, signal);
    return { text: content.map((block) => ("text" in block ? block.text : "")).join(""), isError: false };
  } catch (error) {
    return { text: describeError(error), isError: true };
  }
}
