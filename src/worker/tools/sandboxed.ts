/** pi's own tools, with everything that they read, write or start moved into the thread's sandbox. */
import type {
  BashOperations,
  InlineExtension,
  SettingsManager,
  Skill,
  ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { isWithin, realPath } from "../../host/paths.ts";
import { clip } from "../../protocol/text.ts";
import { sdk } from "../pi/sdk.ts";
import { secretVariableNames } from "../sandbox/environment.ts";
import { describeSandbox, explainCommand } from "../sandbox/explanations.ts";
import { SandboxFiles } from "../sandbox/files.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { commandVariables } from "../secrets/command-variables.ts";

export const SANDBOXED_TOOLS = ["bash", "read", "write", "edit", "ls", "grep", "find"];

/** pi recognises an image by this many bytes. */
const IMAGE_HEADER_BYTES = 4_100;
const OUTPUT_EXAMINED = 8_192;
/** pi cuts a result far shorter, but it does so in the sandbox, whose answers are not trusted. */
const SEARCH_RESULT_LIMIT = 1024 * 1024;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * They take the place of pi's tools of the same names, and are active whenever those would be. Each call runs in the
 * sandbox that `current` returns.
 */
export function sandboxedTools(sandbox: Sandbox, settings: SettingsManager, current: () => Sandbox): ToolDefinition[] {
  const cwd = sandbox.spec.folder;
  const files = (): SandboxFiles => new SandboxFiles(current());
  const readFile = (path: string): Promise<Buffer> => files().read(path);
  const writeFile = (path: string, text: string): Promise<void> => files().write(path, text);
  const commandPrefix = settings.getShellCommandPrefix();
  const bash = sdk.createBashToolDefinition(cwd, {
    operations: {
      exec: (...args) => shellOperations(current(), settings.getShellPath()).exec(...args),
    },
    ...(commandPrefix && { commandPrefix }),
  });
  const allowed = [...sandbox.allowances.list("variable"), ...Object.keys(commandVariables())];
  const removed = secretVariableNames(process.env).filter((name) => !allowed.includes(name));
  const tools = [
    { ...bash, promptGuidelines: [...(bash.promptGuidelines ?? []), describeSandbox(sandbox.spec, removed)] },
    sdk.createReadToolDefinition(cwd, {
      autoResizeImages: settings.getImageAutoResize(),
      operations: {
        readFile,
        access: (path) => files().checkAccess(path, "read"),
        createReadStream: (path, { signal }) => files().readChunks(path, signal),
        detectImageMimeType: async (path) => imageTypeOf(await files().readPart(path, 0, IMAGE_HEADER_BYTES)),
      },
    }),
    sdk.createWriteToolDefinition(cwd, { operations: { writeFile, mkdir: (path) => files().makeFolder(path) } }),
    sdk.createEditToolDefinition(cwd, {
      operations: { readFile, writeFile, access: (path) => files().checkAccess(path, "write") },
    }),
    sdk.createLsToolDefinition(cwd, {
      operations: {
        exists: (path) => files().exists(path),
        stat: (path) =>
          files()
            .stat(path)
            .then(({ kind }) => ({ isDirectory: () => kind === "folder" })),
        readdir: (path) => files().list(path),
      },
    }),
    runInside(current, sdk.createGrepToolDefinition(cwd) as ToolDefinition),
    runInside(current, sdk.createFindToolDefinition(cwd) as ToolDefinition),
  ];
  return tools.map((tool) => ({ ...tool, defaultActive: false }) as ToolDefinition);
}

/** pi exports this check only for a path, which it would open outside the sandbox. */
async function imageTypeOf(header: Buffer): Promise<string | null> {
  const url = new URL("utils/mime.js", import.meta.resolve("@earendil-works/pi-coding-agent"));
  const module = (await import(url.href)) as { detectSupportedImageMimeType(header: Buffer): string | null };
  return module.detectSupportedImageMimeType(header);
}

/** pi recognises an abort and a timeout by the messages of the errors that are thrown here. */
export function shellOperations(sandbox: Sandbox, shellPath: string | undefined): BashOperations {
  return {
    async exec(command, cwd, { onData, signal, timeout, env }) {
      if (timeout !== undefined && !(timeout > 0)) throw new Error("The timeout must be a positive number of seconds.");
      const { shell, args } = sdk.getShellConfig(shellPath);
      const deadline = timeout && AbortSignal.timeout(Math.min(Math.ceil(timeout * 1000), LONGEST_TIMER_MS));
      let output = "";
      const onOutput = (chunk: Buffer): void => {
        output = (output + chunk.subarray(-OUTPUT_EXAMINED).toString()).slice(-OUTPUT_EXAMINED);
        onData(chunk);
      };
      const earlierQuestions = sandbox.gate.openQuestions;
      const stop = AbortSignal.any([signal ?? [], deadline || []].flat());
      const options = { cwd, env, isCommand: true, onOutput, signal: stop };
      const exitCode = await sandbox
        .run(shell, [...args, command], options)
        .catch((error: unknown) => (options.signal.aborted ? null : Promise.reject(error)));
      const isTimedOut = deadline && deadline.aborted;
      // A command may give up on a host long before the owner answers. The model should hear the answer, not guess it.
      await Promise.all(sandbox.gate.openQuestions.filter((question) => !earlierQuestions.includes(question)));
      const notes = [...sandbox.takeNotes(), ...explainCommand(sandbox, command, output)];
      if (notes.length > 0) onData(Buffer.from(`\n${notes.map((note) => `[${note}]`).join("\n")}\n`));
      if (signal?.aborted) throw new Error("aborted");
      if (isTimedOut) throw new Error(`timeout:${timeout}`);
      return { exitCode };
    },
  };
}

/** pi's search tools start ripgrep and fd themselves, so the whole tool runs in the sandbox: see search.ts. */
function runInside(current: () => Sandbox, tool: ToolDefinition): ToolDefinition {
  return {
    ...tool,
    async execute(_callId, input, signal) {
      const sandbox = current();
      const { folder: cwd, agentDir } = sandbox.spec;
      const result = await (await sandbox.agent()).search({ tool: tool.name, input, cwd, agentDir }, signal);
      const notes = explainCommand(sandbox, String(Object(input).path), "");
      const text = [clip(result.text, SEARCH_RESULT_LIMIT), ...notes].join("\n");
      if (result.isError) throw new Error(text);
      return { content: [{ type: "text", text }], details: undefined };
    },
  };
}

/** What a session needs beside its tools, so that pi itself does not undo the sandbox's rules. */
export function createSandboxExtension(sandbox: Sandbox): InlineExtension {
  return {
    name: "tiller-sandbox",
    factory: (pi) => {
      pi.on("before_agent_start", () => {
        sandbox.forgetAnswers();
        // The owner may have allowed a folder for the project in another thread, or taken one back.
        return sandbox.applyAllowances(false);
      });
      pi.on("agent_settled", () => {
        sandbox.forgetAnswers();
        return sandbox.closeReadOnly();
      });
    },
  };
}

/** The model reads a skill's files when it uses the skill, and the user's settings can name skills anywhere. */
export function revealSkills(sandbox: Sandbox, skills: readonly Skill[]): Promise<void> {
  const project = realPath(sandbox.spec.projectFolder);
  // A command in the project's own folder could have made a link there.
  const isPlanted = (folder: string): boolean => isWithin(folder, project) && realPath(folder) !== folder;
  sandbox.reveal(skills.map(({ baseDir }) => baseDir).filter((folder) => !isPlanted(folder)));
  return sandbox.applyAllowances(false);
}
