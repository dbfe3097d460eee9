/** Our own extension. It loads last, so that it sees a tool's input as the user's extensions have left it. */
import type { InlineExtension, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import { DETAIL_LIMIT } from "../../protocol/dialogs.ts";
import { LINE_LIMIT } from "../../protocol/fields.ts";
import { clipLine } from "../../protocol/text.ts";
import type { Ask } from "../asking.ts";
import { redact } from "../secrets.ts";
import type { Workspace } from "../session/workspace.ts";

/** Every other tool may run or write something. Those that codemode calls are asked about one by one. */
const HARMLESS = ["read", "grep", "find", "ls", "send_file", "tool_search", "codemode"];

type Input = Readonly<Record<string, unknown>>;

export function guards(workspace: Workspace, ask: Ask): InlineExtension {
  return {
    name: "tiller-guards",
    factory: (pi) => {
      pi.on("tool_call", async ({ toolName, input }, { signal }) => {
        if (HARMLESS.includes(toolName)) return undefined;
        const refusal = await approve(workspace, ask, toolName, input as Input, signal);
        if (!refusal) await workspace.beforeWriting();
        return refusal;
      });
      // This comes before each request to the model, when the last turn's results are in the history.
      pi.on("context", async (_event, context) => {
        if (!(await maySpend(workspace, ask, context.signal))) context.abort();
      });
    },
  };
}

async function approve(
  workspace: Workspace,
  ask: Ask,
  tool: string,
  input: Input,
  signal: AbortSignal | undefined,
): Promise<ToolCallEventResult | undefined> {
  const { project, allowed } = workspace.record;
  const family = tool === "edit" ? "write" : tool;
  if (!project.approvals || allowed.includes(family)) return undefined;
  const detail = redact(describeCall(tool, input)).toWellFormed();
  if (detail.length > DETAIL_LIMIT) {
    return {
      block: true,
      reason: `This is too long for the user to approve. Keep each call under ${DETAIL_LIMIT} characters.`,
    };
  }
  const question = { kind: "approval", tool: clipLine(tool, LINE_LIMIT), detail } as const;
  const decision = await ask(question, { signals: [signal], timeoutMs: project.approvalMinutes * 60_000 });
  if (decision?.button === "always") workspace.update({ allowed: [...workspace.record.allowed, family] });
  if (decision?.button === "always" || decision?.button === "once") return undefined;
  if (!decision)
    return {
      block: true,
      reason: "The user did not answer the request for approval, so this was not run.",
      terminate: true,
    };
  return { block: true, reason: `The user denied this.${decision.text && ` Their reason: ${decision.text}`}` };
}

function describeCall(tool: string, input: Input): string {
  const { command, path, content, edits } = input;
  if (tool === "bash" && typeof command === "string") return command;
  if (tool === "write" && typeof content === "string") return `${JSON.stringify(path)}\n${marked("+", content)}`;
  if (tool !== "edit" || !Array.isArray(edits)) return JSON.stringify(input, null, 2);
  const changes = edits.map(
    ({ oldText, newText }: Input) => `${marked("-", String(oldText))}\n${marked("+", String(newText))}`,
  );
  return `${JSON.stringify(path)}\n${changes.join("\n\n")}`;
}

function marked(sign: string, text: string): string {
  return text.replace(/^/gm, `${sign} `);
}

async function maySpend(workspace: Workspace, ask: Ask, signal: AbortSignal | undefined): Promise<boolean> {
  if (!workspace.isAtCap) return true;
  const { record } = workspace;
  const { spent } = record;
  const more = record.cap ?? record.project.spendCap;
  if ((await ask({ kind: "cap", spent, more }, { signals: [signal] }))?.button !== "more") return false;
  workspace.update({ raisedCap: spent + more });
  return true;
}
