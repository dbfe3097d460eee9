/** `tiller service [install|uninstall|print]` */
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { openHome, serviceLogFile, serviceVariablesFile } from "../host/home.ts";
import { SetupError } from "../protocol/settings.ts";
import { runOnce } from "./lifecycle.ts";
import { PACKAGE_ROOT } from "../host/package-files.ts";
import { listFolders, projectsOf, saveProjects } from "./projects.ts";
import { retry } from "./retry.ts";
import { serviceEnvironment, serviceNode } from "./service-environment.ts";
import { saveServiceVariables } from "./service-variables.ts";
import { printStatus } from "./status-line.ts";
import { type ServiceManager, SERVICE_MANAGERS, type Service } from "./service-managers.ts";
import { edgeOrigin, homeFolder, readSettings, type Settings } from "./settings.ts";
import { writeFileAtomic } from "../host/atomic-file.ts";

const PROGRAM = join(PACKAGE_ROOT, "bin", "tiller.js");
/** The time allowed after the drain for stopping pi's commands and the edge. */
const STOP_MARGIN_SECONDS = 15;

class StillStoppingError extends SetupError {}

export interface ServiceOptions {
  readonly run?: "start" | "worker";
  readonly manager: keyof typeof SERVICE_MANAGERS;
}

export function install(dirs: readonly string[], options: ServiceOptions): Promise<void> {
  return runOnce(async () => {
    const manager = SERVICE_MANAGERS[options.manager]();
    const service = buildService(dirs, options);
    const settings = readSettings(service.env);
    const projects = projectsOf(settings, dirs);
    // The folders are saved so that reinstalling the service from another folder does not make pi work there.
    if (settings.projects.length === 0)
      saveProjects(
        settings,
        projects.map(({ folder }) => folder),
      );
    const passedOn = saveServiceVariables(settings, process.env, service.env);
    await stop(manager);
    writeFileAtomic(manager.file, manager.text(service));
    await retry(() => start(manager, service), {
      on: [StillStoppingError],
      deadline: Date.now() + service.stopSeconds * 1000,
      maxWaitMs: 1_000,
    });
    printStatus("ok", `${options.manager} keeps \`tiller ${service.command[2]}\` running, as ${manager.file} says.`);
    printStatus("ok", `pi works in ${listFolders(projects)}.`);
    const others = Object.fromEntries(Object.entries(process.env).filter(([name]) => !passedOn.saved.includes(name)));
    for (const note of [...passedOn.notes, ...serviceEnvironment(others).notes]) printStatus("note", note);
    console.log(`${manager.instructions(service)}\nTo check the setup: tiller doctor`);
    return 0;
  });
}

export function uninstall(options: ServiceOptions): Promise<void> {
  return runOnce(async () => {
    const manager = SERVICE_MANAGERS[options.manager]();
    const wasInstalled = existsSync(manager.file);
    await stop(manager);
    for (const file of [manager.file, serviceVariablesFile(homeFolder(process.env))]) rmSync(file, { force: true });
    console.log(wasInstalled ? "The service is removed. Settings and sessions are kept." : "No service is installed.");
    return 0;
  });
}

export function print(dirs: readonly string[], options: ServiceOptions): Promise<void> {
  return runOnce(async () => {
    process.stdout.write(SERVICE_MANAGERS[options.manager]().text(buildService(dirs, options)));
    return 0;
  });
}

async function start({ file, start: commands, isLoaded }: ServiceManager, service: Service): Promise<void> {
  for (const [program, ...args] of commands) {
    const { failed, all, code } = await execa(program, args, { reject: false, all: true });
    if (!failed) continue;
    if (isLoaded && !(await execa(isLoaded[0], isLoaded.slice(1), { reject: false })).failed)
      throw new StillStoppingError(`${file} is written, but the old service has not exited: run this again.`);
    // The old service may have exited between the two commands.
    if (isLoaded && !(await execa(program, args, { reject: false })).failed) continue;
    const cause = code === "ENOENT" ? `there is no ${program} here` : all?.trim();
    throw new SetupError(
      `${file} is written, but \`${[program, ...args].join(" ")}\` failed (${cause}): run this again in a login session, or keep \`tiller ${service.command[2]}\` running in another way.`,
    );
  }
}

async function stop({ file, stop: [program, ...args] }: ServiceManager): Promise<void> {
  if (existsSync(file)) await execa(program, args, { reject: false });
}

function buildService(dirs: readonly string[], options: ServiceOptions): Service {
  const env = { ...serviceEnvironment(process.env).kept, TILLER_HOME: readSettings(process.env).TILLER_HOME };
  // These are the settings as the service will see them, without the rest of this shell's environment.
  const settings = readSettings(env);
  const folders = projectsOf(settings, dirs).map(({ folder }) => folder);
  const named = dirs.length === 0 && settings.projects.length > 0 ? [] : folders;
  return {
    command: [serviceNode(), PROGRAM, commandFor(settings, options.run), ...named],
    env,
    stopSeconds: Math.ceil(settings.TILLER_DRAIN_SECONDS) + STOP_MARGIN_SECONDS,
    logFile: serviceLogFile(settings.TILLER_HOME),
  };
}

function commandFor(settings: Settings, requested: ServiceOptions["run"]): string {
  const command = requested ?? (settings.TILLER_EDGE_URL === undefined ? "start" : "worker");
  if (command === "start" && !settings.DISCORD_BOT_TOKEN) {
    throw new SetupError(
      "No bot token is saved, and a service is given no secret: run `tiller setup` first, or join an edge with `tiller worker`.",
    );
  }
  if (command === "worker" && !hasJoined(settings))
    throw new SetupError(
      "This machine has joined no edge: run the line from `tiller deploy` or /machine pair once first.",
    );
  return command;
}

function hasJoined({ TILLER_EDGE_URL: edge, TILLER_HOME: home }: Settings): boolean {
  const { joined } = openHome(home);
  return edge !== undefined && existsSync(joined) && readFileSync(joined, "utf8") === edgeOrigin(edge);
}
