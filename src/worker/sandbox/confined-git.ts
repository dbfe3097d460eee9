/**
 * The `git` that extensions, MCP servers and pi's terminal find on their PATH. Commands can write the configuration and
 * the hooks that git would use in the thread's folder, so there it runs git in a sandbox. That sandbox is started here,
 * and not by the session, which may be blocked in a synchronous call of this very program.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { inspect, isWithin, realPath } from "../../host/paths.ts";
import { quoteForShell } from "../../host/shell.ts";
import { type Environment, withoutSecrets } from "./environment.ts";

export interface ConfinedGit {
  /** The real path of the thread's folder. */
  readonly root: string;
  /** The git for any other folder. */
  readonly git: string;
  /** Starts a sandbox that runs `CONFINED_COMMAND`. */
  readonly program: string;
  readonly args: readonly string[];
  readonly variables: Environment;
}

/** The folder and the arguments travel in a variable, because on macOS the command is a fixed part of the profile's script. */
export const CONFINED_COMMAND = ["/bin/sh", "-c", 'eval "$TILLER_GIT_COMMAND"'];

/** Whether git could use the repository under `root`: as its working directory, or through any argument or variable. */
function touches(root: string, args: readonly string[]): boolean {
  let cwd = process.cwd();
  for (let at = 0; args[at]?.startsWith("-"); at += ["-C", "-c"].includes(args[at] ?? "") ? 2 : 1)
    if (args[at] === "-C") cwd = resolve(cwd, args[at + 1] ?? "");
  const { GIT_DIR = ".", GIT_WORK_TREE = ".", GIT_COMMON_DIR = "." } = process.env;
  const named = args.map((arg) => arg.replace(/^--[\w-]+=|^file:\/\//, ""));
  // pi clones its packages to an absolute path, from whichever folder it is in. A clone uses no repository around it.
  const isClone = args[0] === "clone" && args.at(-1)?.startsWith("/");
  const paths = isClone
    ? named.slice(1).filter((arg) => inspect(resolve(cwd, arg)) || arg.startsWith("/"))
    : [".", GIT_DIR, GIT_WORK_TREE, GIT_COMMON_DIR, ...named];
  return paths.some((path) => isWithin(realPath(resolve(cwd, path)), root));
}

/** Resolves to the exit code. */
export async function runConfinedGit(settingsFile: string, args: readonly string[]): Promise<number> {
  const { root, git, program, variables, ...launch } = JSON.parse(readFileSync(settingsFile, "utf8")) as ConfinedGit;
  const cwd = realPath(process.cwd());
  const command = `cd ${quoteForShell(cwd)} 2> /dev/null; exec git ${args.map(quoteForShell).join(" ")}`;
  const env = { ...withoutSecrets(process.env), ...variables, TILLER_GIT_COMMAND: command };
  const child = touches(root, args)
    ? spawn(program, launch.args, { env, stdio: "inherit" })
    : spawn(git, args, { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => child.kill(signal));
  const [code] = (await once(child, "exit")) as [number | null];
  return code ?? 1;
}
