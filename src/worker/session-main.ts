/**
 * The entry point of a session process. It loads pi, and then waits until the supervisor assigns it to one thread, or
 * uses it as a helper. It is never used for a second thread, because extensions leave state and timers behind.
 */
import { on } from "node:events";
import { flushCompileCache } from "node:module";
import { createBirpc } from "birpc";
import { delegateRepositoryLocks } from "./git/repository-lock.ts";
import * as jobHandlers from "./jobs/index.ts";
import { listChoices } from "./pi/autocomplete.ts";
import { createJobRunner } from "./pi/job-runner.ts";
import { createLoginCalls } from "./pi/login.ts";
import { loadPlugin } from "./pi/plugin.ts";
import { PI_CLI, sdk, useOutputFiles } from "./pi/sdk.ts";
import { defaultModel, loadProjectServices, recordTrust } from "./pi/services.ts";
import type { SessionContext } from "./pi/session-context.ts";
import { ThreadSessionOpener } from "./pi/session-opener.ts";
import { filesFolder } from "./sandbox/spec.ts";
import { delegateScanning } from "./secrets/scan.ts";
import { findBackground, listBackground, stopBackground } from "./session/background.ts";
import { ChildTracker } from "./session/child-tracker.ts";
import { DriverEndpoint } from "./session/driver-endpoint.ts";
import { culpritOf, describeFault } from "./session/faults.ts";
import type { SessionCalls, SupervisorCalls, SupervisorMessage } from "./session/ipc.ts";
import { outputFilesIn } from "./session/output-files.ts";
import { batchReports } from "./session/report-batcher.ts";
import { SecretReports } from "./session/secret-reports.ts";

const post = process.send?.bind(process);
const secrets = new SecretReports(batchReports((message) => post?.(message, undefined, undefined, () => {})));
const send = secrets.send.bind(secrets);
const messages = on(process, "message") as AsyncIterableIterator<[SupervisorMessage]>;
let receive = (_message: SupervisorMessage): void => {};
let endpoint: DriverEndpoint | null = null;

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
  let onCallData = (_data: unknown): void => {};
  const supervisor = createBirpc<SupervisorCalls, SessionCalls>(
    {
      ...createLoginCalls(() => loadProjectServices(machine.projects[0].folder, machine.agentDir, familyFolder)),
      forgetTrust: (folder) => recordTrust(folder, machine.agentDir, null),
      defaultModel: () => defaultModel(machine.projects[0].folder, machine.agentDir, familyFolder),
      listChoices: (query) => listChoices(query, context, opener?.session ?? null),
      listProcesses: () => listBackground(children, opener?.sandbox ?? null),
      stopProcess: (processId) => stopBackground(children, processId),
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
    children,
    // A type error here means that a job of the job table has no file in jobs/, or that jobs/index.ts is out of date.
    runJob: createJobRunner(jobHandlers),
    plugin: machine.plugin ? await loadPlugin(machine.plugin, (message) => send({ type: "plugin", message })) : null,
    listSchedules: () => supervisor.listSchedules(),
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
  if (thread && opener)
    endpoint = new DriverEndpoint(opener, thread.lastDialog, {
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
