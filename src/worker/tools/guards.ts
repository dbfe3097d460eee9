/**
 * The extension that asks for approvals, enforces the spend cap and budgets, and adds notes to results. It must load last, so that the input
 * which a person approves includes any change that the user's own extensions made to it.
 */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { InlineExtension, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import { DETAIL_LIMIT, HIDDEN_COMMAND } from "../../protocol/dialogs.ts";
import { toOneLine } from "../../protocol/text.ts";
import { REQUEST_ACCESS } from "../sandbox/explanations.ts";
import type { Ask } from "../session/dialogs.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { isToolAvailable, READ_ONLY_REFUSAL } from "./read-only.ts";
import { SANDBOXED_TOOLS } from "./sandboxed.ts";

const OVER_BUDGET =
  "This run has spent what was left of its schedule's or hook's budget for today, or of Keep it green's.";

type ToolInput = Readonly<Record<string, unknown>>;

interface GuardPorts {
  readonly ask: Ask;
  readonly readOnlyTools: readonly string[];
  /** The tools of tiller's features. Unlike those of extensions, they run their commands in the sandbox. */
  readonly featureTools: readonly string[];
  readonly warn: (cause: string) => void;
  /** These two are awaited before each call that may write, once that is approved. */
  readonly whenFolderReady: (signal: AbortSignal | undefined) => Promise<void>;
  readonly beforeWrite: (file: string | undefined) => Promise<void>;
}

export function createGuardsExtension(
  workspace: Workspace,
  { ask, readOnlyTools, featureTools, warn, whenFolderReady, beforeWrite }: GuardPorts,
): InlineExtension {
  const { spend } = workspace;
  return {
    name: "tiller-guards",
    factory: (pi) => {
      pi.on("tool_result", ({ parentToolCallId, content }) => {
        // The result of a call that a codemode script has made goes to the script, and not to the model.
        const notes = parentToolCallId === undefined ? workspace.takeNotes() : "";
        return notes === "" ? undefined : { content: [...content, { type: "text", text: `\n[${notes}]` }] };
      });
      pi.on("tool_call", async ({ toolName, input }, { signal }) => {
        if (readOnlyTools.includes(toolName)) return undefined;
        if (!isToolAvailable(workspace, readOnlyTools, toolName)) return { block: true, reason: READ_ONLY_REFUSAL };
        // That tool asks the owner by itself.
        const needed =
          toolName === REQUEST_ACCESS && workspace.sandbox ? undefined : approvalFor(workspace, toolName, featureTools);
        const refusal = needed && (await requestApproval(workspace, ask, needed, input as ToolInput, signal));
        if (refusal) return refusal;
        await whenFolderReady(signal);
        if (signal?.aborted) return { block: true, reason: "The run was stopped before this began." };
        if (!workspace.isReadOnly) await beforeWrite(onlyFileOf(workspace, toolName, input as ToolInput));
        return undefined;
      });
      // pi emits this before each request to the model, when the previous turn's results are already in the history.
      pi.on("context", async (_event, context) => {
        if (spend.isOverBudget) warn(OVER_BUDGET);
        if (spend.isOverBudget || !(await spend.allowsRequest(ask, context.signal))) context.abort();
      });
    },
  };
}

/** The one file that a call writes, if that is known. To edit a file that is missing, pi tries other spellings of its name. */
function onlyFileOf({ record }: Workspace, tool: string, { path }: ToolInput): string | undefined {
  if (typeof path !== "string") return undefined;
  return tool === "write" || (tool === "edit" && existsSync(resolve(record.folder, path))) ? path : undefined;
}

interface NeededApproval {
  readonly kind: "approval" | "extension-tool";
  readonly tool: string;
  /** Records that the tool needs no further approval of this kind. */
  remember(): void;
}

/** An extension's tool runs outside the sandbox, and may give the model a shell, so the owner decides about it. */
function approvalFor(workspace: Workspace, tool: string, featureTools: readonly string[]): NeededApproval | undefined {
  const { sandbox, record } = workspace;
  const grant = toOneLine(tool);
  if (sandbox && ![...SANDBOXED_TOOLS, ...featureTools].includes(tool) && !sandbox.grants.list("tool").includes(grant))
    return { kind: "extension-tool", tool, remember: () => sandbox.grants.add("tool", grant) };
  const permission = tool === "edit" ? "write" : tool;
  if (!record.project.approvals || record.approvedTools.includes(permission)) return undefined;
  return { kind: "approval", tool, remember: () => workspace.preferences.approveTool(permission) };
}

/** Returns undefined if the call may run, and otherwise the result that blocks it. */
async function requestApproval(
  { record: { project } }: Workspace,
  ask: Ask,
  needed: NeededApproval,
  input: ToolInput,
  signal: AbortSignal | undefined,
): Promise<ToolCallEventResult | undefined> {
  const detail = describeCall(needed.tool, input).toWellFormed();
  if (detail.length > DETAIL_LIMIT) {
    return {
      block: true,
      reason: `This is too long for the user to approve. Keep each call under ${DETAIL_LIMIT} characters.`,
    };
  }
  const question = { kind: needed.kind, tool: toOneLine(needed.tool), detail };
  const decision = await ask(question, { signals: [signal], timeoutMs: project.approvalMinutes * 60_000 });
  if (decision?.button === "always") needed.remember();
  if (decision?.button === "always" || decision?.button === "once") return undefined;
  if (!decision)
    return {
      block: true,
      reason: "The user did not answer the request for approval, so this was not run.",
      terminate: true,
    };
  if (decision.text === HIDDEN_COMMAND) return { block: true, reason: HIDDEN_COMMAND };
  return { block: true, reason: `The user denied this.${decision.text && ` Their reason: ${decision.text}`}` };
}

function describeCall(tool: string, input: ToolInput): string {
  const { command, path, content, edits } = input;
  if (tool === "bash" && typeof command === "string") return command;
  if (tool === "write" && typeof content === "string") return `${JSON.stringify(path)}\n${prefixLines("+", content)}`;
  if (tool !== "edit" || !Array.isArray(edits)) return JSON.stringify(input, null, 2);
  const changes = edits.map(
    ({ oldText, newText }: ToolInput) => `${prefixLines("-", String(oldText))}\n${prefixLines("+", String(newText))}`,
  );
  return `${JSON.stringify(path)}\n${changes.join("\n\n")}`;
}

function prefixLines(sign: string, text: string): string {
  return text.replace(/^/gm, `${sign} `);
}
