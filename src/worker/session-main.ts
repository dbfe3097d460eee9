/**
 * The entry point of a session process. It loads pi, and then waits until the supervisor assigns it to one thread, or
 * uses it as a helper. It is never used for a second thread, because extensions leave state and timers behind.
 */
import { on } from "node:events";
import { flushCompileCache } from "node:module";
import { fileURLToPath } from "node:url";
import { createBirpc } from "birpc";
import * as featureList from "../features/session.ts";
import { forgetAllocatorEnvironment } from "../host/allocator.ts";
import { PACKAGE_ROOT } from "../host/package-files.ts";
import type { Project } from "../host/project.ts";
import { readRecordIfIntact } from "../host/workspace-records.ts";
import { describeError } from "../protocol/text.ts";
import { delegateRepositoryLocks } from "./git/repository-lock.ts";
import { collectSessionFeatures, runQuery } from "./pi/features.ts";
import { PI_CLI, sdk, useOutputFiles } from "./pi/sdk.ts";
import { defaultModel } from "./pi/services.ts";
import { loadPlugin, type SessionContext } from "./pi/session-context.ts";
import { ThreadSessionOpener } from "./pi/session-opener.ts";
import { filesFolder } from "./sandbox/spec.ts";
import { provideCommandVariables } from "./secrets/command-variables.ts";
import { delegateScanning } from "./secrets/scan.ts";
import { ChildTracker, findBackground } from "./session/child-tracker.ts";
import { DriverEndpoint } from "./session/driver-endpoint.ts";
import { serveCalls, type SessionCalls, type SupervisorCalls, type SupervisorMessage } from "./session/ipc.ts";
import { outputFilesIn } from "./session/output-files.ts";
import { batchReports, SecretReports } from "./session/reports.ts";
import { applySettings } from "./workspace/settings.ts";
import { setAsideEnv, variablesFor } from "./workspace/variables.ts";
import { Workspace } from "./workspace/workspace.ts";

/** A line of a stack trace, with its file. */
const FRAME = /^\s+at (?:.*? \()?(?:async )?((?:file:\/\/)?\/.+?):\d+:\d+\)?$/gm;

const features = collectSessionFeatures(featureList);
const post = process.send?.bind(process);
const secrets = new SecretReports(batchReports((message) => post?.(message, undefined, undefined, () => {})));
const send = secrets.send.bind(secrets);
const messages = on(process, "message") as AsyncIterableIterator<[SupervisorMessage]>;
let receive = (_message: SupervisorMessage): void => {};
let endpoint: DriverEndpoint | null = null;

forgetAllocatorEnvironment();
imitateTerminal();
reportFaults();
// Node saves its compile cache when a process exits, but this one is ended by a signal.
flushCompileCache();
send({ type: "loaded" });
for await (const [message] of messages) {
  if (message.type === "assign") await assign(message);
  else receive(message);
}

/** Gives extensions the process that they would find under pi's own command. */
function imitateTerminal(): void {
  // An extension that starts another pi, as for a subagent, runs this script with this process's flags.
  process.argv.splice(1, Infinity, PI_CLI);
  process.execArgv = [];
  Object.assign(process.env, { PI_CODING_AGENT: "true", AI_AGENT: "pi" });
  // Some libraries report to any parent process that has a channel.
  Reflect.deleteProperty(process, "send");
  // Extensions use pi's theme to colour their text, so it must be loaded although no terminal shows it.
  sdk.initTheme();
}

/** After a crash is reported, the supervisor kills this process, as soon as no login is being refreshed. */
function reportFaults(): void {
  const piFolder = sdk.getPackageDir();
  const warned = new Set<string>();
  process.on("uncaughtException", (error) =>
    send({ type: "crashed", cause: `crashed: ${describeFault(error, piFolder)}` }),
  );
  process.on("unhandledRejection", (error) => {
    const cause = `pi goes on, although ${describeFault(error, piFolder)}, and nothing handled that.`;
    if (!warned.has(cause)) endpoint?.warn(cause);
    warned.add(cause);
  });
  process.on("exit", (code) => {
    const cause = `was ended by ${culpritOf(new Error(), piFolder)}, with exit code ${code}`;
    if (process.connected) send({ type: "crashed", cause });
  });
}

async function assign({
  machine,
  thread,
  familyFolder,
}: Extract<SupervisorMessage, { type: "assign" }>): Promise<void> {
  const children = new ChildTracker(familyFolder);
  // Every copy of the context shares this list, so a change of the projects replaces its items.
  const projects = setAsideEnv(machine.projects) as [Project, ...Project[]];
  let onCallData = (_data: unknown): void => {};
  const supervisor = createBirpc<SupervisorCalls, SessionCalls>(
    {
      defaultModel: () => defaultModel(machine.projects[0].folder, machine.agentDir, familyFolder),
      runQuery: (query) => {
        // The result can have text of the thread's, with the secrets of its folders.
        const record = opener?.workspace ? null : readRecordIfIntact(machine.home, query.threadId);
        if (record) secrets.follow(record, machine.home.root);
        return runQuery(query, context, opener?.session ?? null);
      },
      callFeature: (name, args) => callFeature(name, args),
    },
    {
      post: (data: unknown) => send({ type: "call", data }),
      on: (listener) => void (onCallData = listener),
      timeout: -1,
    },
  );
  delegateRepositoryLocks(async (folder) => {
    await supervisor.lockRepository(folder);
    return () => void supervisor.unlockRepository(folder);
  });
  delegateScanning({ refresh: () => secrets.refresh(true), find: (chunk) => supervisor.findSecrets(chunk) });
  const context: SessionContext = {
    ...machine,
    projects,
    children,
    features,
    plugin: machine.plugin ? await loadPlugin(machine.plugin, (message) => send({ type: "plugin", message })) : null,
    callSupervisor: (name, args) => supervisor.callFeature(name, args),
    crash: (cause) => send({ type: "crashed", cause }),
    onUnattendedEnded: () => send({ type: "unattended-ended" }),
    enterFolder(record): void {
      const { folder } = record;
      secrets.follow(record, machine.home.root);
      process.chdir(folder);
      process.env.PWD = folder;
      send({ type: "folder", folder });
    },
  };
  if (thread) await useOutputFiles(outputFilesIn(filesFolder({ home: machine.home, threadId: thread.threadId })));
  const opener = thread && new ThreadSessionOpener(context, thread.threadId, thread.setup);
  const currentWorkspace = (): Workspace | null => opener?.workspace ?? null;
  provideCommandVariables(() => (opener?.workspace ? variablesFor(opener.workspace) : {}));
  const callFeature = serveCalls(features.hooks.map((hook) => hook.calls?.({ ...context, currentWorkspace })));
  if (thread && opener)
    endpoint = new DriverEndpoint(opener, features.jobs, thread.lastDialog, {
      report(report): void {
        if (report.type === "closed") flushCompileCache();
        send(report);
      },
      now: () => Date.now(),
      findBackground: (done) => void findBackground(children).then((all) => done(all.map(({ root }) => root.command))),
    });

  receive = (message) => {
    switch (message.type) {
      case "assign":
        return;
      case "projects":
        projects.splice(0, Infinity, ...setAsideEnv(message.projects));
        if (opener?.workspace) applySettings(opener.workspace, projects);
        return;
      case "ping":
        return send({ type: "pong" });
      case "call":
        return onCallData(message.data);
      case "plugin":
        return context.plugin?.onMessage(message.message);
      case "shut-down":
        return endpoint ? endpoint.driver.close(() => send({ type: "closed" })) : send({ type: "closed" });
      default:
        return endpoint?.receive(message);
    }
  };
}

/** Returns the first file in the stack that belongs neither to tiller nor to pi. A file outside node_modules is preferred. */
function extensionIn(stack: string, piFolder: string): string | undefined {
  const ours = [piFolder, ...["src", "dist", "node_modules"].map((name) => `${PACKAGE_ROOT}/${name}`)];
  const files = [...stack.matchAll(FRAME)]
    .map(([, place = ""]) => (place.startsWith("file:") ? fileURLToPath(place) : place))
    .filter((file) => !ours.some((folder) => file.startsWith(`${folder}/`)));
  return files.find((file) => !file.includes("/node_modules/")) ?? files[0];
}

/** Returns "the extension PATH", or "an extension or pi" if the error has no stack that shows which. */
function culpritOf(error: unknown, piFolder: string): string {
  const file = extensionIn(error instanceof Error ? (error.stack ?? "") : "", piFolder);
  return file ? `the extension ${file}` : "an extension or pi";
}

function describeFault(error: unknown, piFolder: string): string {
  return `${culpritOf(error, piFolder)} threw "${describeError(error)}"`;
}
