/** The tool with which pi asks the owner for what the sandbox blocks: a folder, a port, a variable, or one command outside. */
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TObject, TString } from "typebox";
import { realPath } from "../../host/paths.ts";
import { DETAIL_LIMIT, HIDDEN_COMMAND, type Question } from "../../protocol/dialogs.ts";
import { toOneLine } from "../../protocol/text.ts";
import { HOST_PATH } from "../git/run.ts";
import { sdk } from "../pi/sdk.ts";
import { REQUEST_ACCESS } from "../sandbox/explanations.ts";
import { refusalOfFolder } from "../sandbox/grants.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { commandVariables } from "../secrets/command-variables.ts";
import type { Ask } from "../session/dialogs.ts";
import type { Workspace } from "../workspace/workspace.ts";

type Resource = Extract<Question, { kind: "access" }>["resource"];

/** This is plain JSON Schema, because loading a second copy of TypeBox would add to every session's time and memory. */
const parameters = {
  type: "object",
  required: ["kind", "target", "reason"],
  properties: {
    kind: { type: "string", enum: ["folder", "writable-folder", "port", "variable", "command"] },
    target: {
      type: "string",
      minLength: 1,
      maxLength: DETAIL_LIMIT,
      description: "The path, the port on the machine, the variable's name, or the exact shell command",
    },
    reason: { type: "string", description: "One sentence for the owner on why the task needs it" },
  },
} as unknown as TObject<{ kind: TString; target: TString; reason: TString }>;

/** One thing that commands may be allowed to use. */
interface Access {
  /** As the owner sees it. */
  readonly target: string;
  readonly isAllowed: boolean;
  allow(isForProject: boolean): void;
  /** Makes it take effect. Returns what to tell the model. */
  apply(): Promise<string>;
}

export function requestAccessTool(workspace: Workspace, sandbox: Sandbox, ask: Ask): ToolDefinition {
  /** Resolves to whether the answer is for the whole project. Throws unless the owner agrees. */
  async function askOwner(question: Question, name: string, signal: AbortSignal | undefined): Promise<boolean> {
    if (sandbox.grants.list("denied").includes(name))
      throw new Error("The owner has denied this for the project. Do without it.");
    const timeoutMs = workspace.record.project.approvalMinutes * 60_000;
    const { button, text } = (await ask(question, { signals: [signal], timeoutMs })) ?? {};
    if (button === "never") sandbox.grants.add("denied", name);
    if (button === "once" || button === "always") return button === "always";
    if (text === HIDDEN_COMMAND) throw new Error(text);
    throw new Error(button ? `The owner denied this.${text && ` Their reason: ${text}`}` : "The owner did not answer.");
  }

  return sdk.defineTool({
    name: REQUEST_ACCESS,
    label: "Request access",
    description:
      "Ask the owner for something that the sandbox blocks: to read a folder or file, to write to a folder, to reach a port of the machine at localhost, to get an environment variable that was removed, or to run one exact command outside the sandbox, as for Docker. A command runs at once if it is allowed, and you get its output. Ask for the least that the task needs.",
    promptSnippet: "Ask the owner for a folder, a port, a variable or one command outside the sandbox",
    parameters,
    async execute(callId, { kind, target, reason: given }, signal, onUpdate) {
      const reason = toOneLine(given);
      if (kind === "command") {
        const detail = target.toWellFormed();
        await askOwner({ kind: "outside-command", detail, reason }, `command ${JSON.stringify(detail)}`, signal);
        const bash = sdk.createBashTool(workspace.record.folder, {
          spawnHook: (context) => ({ ...context, env: { ...context.env, ...commandVariables(), PATH: HOST_PATH } }),
        });
        return bash.execute(callId, { command: detail }, signal, onUpdate);
      }
      const resource = kind as Resource;
      const access = accessFor(sandbox, resource, target.trim());
      const question = { kind: "access", resource, target: access.target, reason } as const;
      if (!access.isAllowed) access.allow(await askOwner(question, `${resource} ${access.target}`, signal));
      return { content: [{ type: "text", text: await access.apply() }], details: undefined };
    },
  }) as ToolDefinition;
}

/** Throws if the owner is not to be asked about it. */
function accessFor(sandbox: Sandbox, resource: Resource, typed: string): Access {
  const { allowances, grants, gate, spec } = sandbox;
  if (resource === "port") {
    const port = Number(/^(?:(?:localhost|127\.0\.0\.1)?:)?(\d{1,5})$/.exec(typed)?.[1]);
    if (!(port > 0 && port <= 65_535)) throw new Error("A port is a number from 1 to 65535.");
    const pattern = `localhost:${port}`;
    return {
      target: String(port),
      isAllowed: gate.allowed.includes(pattern),
      allow: (isForProject) => (isForProject ? grants.add("host", pattern) : gate.allowOnce(pattern)),
      apply: async () =>
        (await sandbox.forwardAllowedPorts()).includes(port)
          ? `Allowed, but port ${port} cannot be opened in the sandbox: it is below 1024, or a process of yours has it. It is reachable through $HTTP_PROXY.`
          : `Allowed. Commands now reach the machine's port at ${pattern}.`,
    };
  }
  const kind = ({ variable: "variable", folder: "read", "writable-folder": "write" } as const)[resource];
  const target =
    kind === "variable"
      ? typed.replace(/^\$/, "")
      : realPath(resolve(spec.folder, typed.replace(/^(~|\$HOME)(?=\/|$)/, homedir())));
  const isSet = /^\w+$/.test(target) && Object.hasOwn(process.env, target);
  const refusal =
    kind === "variable"
      ? isSet
        ? null
        : `The machine has no variable ${target}.`
      : refusalOfFolder(spec, target, kind);
  if (refusal !== null) throw new Error(refusal);
  return {
    target,
    isAllowed: allowances.list(kind).includes(target),
    allow: (isForProject) => (isForProject ? grants.add(kind, target) : allowances.allowOnce(kind, target)),
    async apply(): Promise<string> {
      await sandbox.applyAllowances(kind !== "variable");
      return [`Allowed. Commands can now use ${target}.`, ...sandbox.takeNotes()].join(" ");
    },
  };
}
