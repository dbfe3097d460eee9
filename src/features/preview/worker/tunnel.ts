/** Runs the tunnel of one preview. As a child of the session process, it is ended with the session and with the worker. */
import { spawn } from "node:child_process";
import { delimiter } from "node:path";
import { createInterface } from "node:readline";
import { stripVTControlCharacters } from "node:util";
import { INTERNAL_ENVIRONMENT, sendSignal } from "../../../host/processes.ts";
import { describeError } from "../../../protocol/text.ts";
import { findOrigin, type Machine, trustedPath, tunnelCommand } from "./tunnel-command.ts";

const START_TIMEOUT_SECONDS = 60;
const TERMINATE_GRACE_MS = 2_000;
const LINES_KEPT = 20;
const COMMAND_NOT_FOUND = 127;

export type TunnelStatus =
  | { readonly kind: "starting" }
  | { readonly kind: "open"; readonly origin: string }
  | { readonly kind: "failed"; readonly cause: string };

export interface TunnelOptions {
  /** The value of `TILLER_TUNNEL`. */
  readonly setting: string;
  readonly proxyPort: number;
  readonly machine: Machine;
  /** Resolves to false if another preview is served at that origin. */
  claim(origin: string): Promise<boolean>;
}

export class Tunnel {
  readonly setting: string;
  status: TunnelStatus = { kind: "starting" };
  readonly #settled = Promise.withResolvers<void>();
  readonly #lines: string[] = [];
  readonly #timer: NodeJS.Timeout;
  /** The id of its process group, until that has ended and another could get the id. */
  #group: number | undefined;

  constructor(options: TunnelOptions) {
    const { setting, proxyPort, machine } = options;
    const { script, ready } = tunnelCommand(setting, proxyPort);
    this.setting = setting;
    const child = spawn("/bin/sh", ["-c", script], {
      // The session's own folder is the thread's, where commands can leave files for a program to load.
      cwd: machine.home.root,
      env: { ...process.env, ...INTERNAL_ENVIRONMENT, PATH: trustedPath(machine).join(delimiter), BASH_ENV: undefined },
      // Some tunnels, such as those over ssh, end when their input does.
      stdio: "pipe",
      detached: true,
    });
    this.#group = child.pid;
    child.on("exit", () => this.#signal(0));
    const timedOut = `it gave no working address in ${START_TIMEOUT_SECONDS} s.`;
    this.#timer = setTimeout(() => this.stop(timedOut), START_TIMEOUT_SECONDS * 1000);
    let [origin, isReady, isClaimed]: [string | null, boolean, boolean] = [null, !ready, false];
    const onLine = (text: string): void => {
      const line = stripVTControlCharacters(text);
      // What a tunnel prints later is about requests, and can have their cookies.
      if (isClaimed) return;
      if (this.#lines.push(line) > LINES_KEPT) this.#lines.shift();
      origin ??= findOrigin(line, proxyPort);
      isReady ||= ready?.test(line) === true;
      if (origin === null || !isReady) return;
      isClaimed = true;
      this.#open(origin, options).catch((error: unknown) => this.stop(describeError(error)));
    };
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", onLine);
    child.on("error", (error) => this.stop(describeError(error)));
    child.on("close", (code, signal) => {
      // A command may only print an address at which something else forwards the port.
      if (code === 0 && isClaimed) return;
      if (code === COMMAND_NOT_FOUND)
        this.stop("its program is not on the worker's PATH. Install it, or change TILLER_TUNNEL.");
      else
        this.stop(code === 0 ? "it ended without printing a URL." : `it ended with ${signal ?? `exit code ${code}`}.`);
    });
  }

  /** Resolves when it is no longer starting. */
  get settled(): Promise<void> {
    return this.#settled.promise;
  }

  /** Many tunnels end with code 0 when they are told to stop, so a command that has ended says nothing about its address. */
  get hasEnded(): boolean {
    this.#signal(0);
    return this.status.kind === "failed" || (this.status.kind === "open" && this.#group === undefined);
  }

  /** The last lines that it printed while it started. */
  get output(): string {
    return this.#lines.join("\n");
  }

  /** `cause` completes "The tunnel did not start: ". */
  stop(cause: string): void {
    if (this.status.kind === "failed") return;
    this.#settle({ kind: "failed", cause });
    this.#signal("SIGTERM");
    setTimeout(() => this.#signal("SIGKILL"), TERMINATE_GRACE_MS).unref();
  }

  #signal(signal: NodeJS.Signals | 0): void {
    if (this.#group !== undefined && !sendSignal(-this.#group, signal)) this.#group = undefined;
  }

  /** Pages at one origin can read each other, so two previews never share one. */
  async #open(origin: string, options: TunnelOptions): Promise<void> {
    if (!(await options.claim(origin)))
      this.stop("another preview has the same address. End that one, or use a command that gives each {port} its own.");
    else if (this.status.kind === "starting") this.#settle({ kind: "open", origin });
  }

  #settle(status: TunnelStatus): void {
    this.status = status;
    clearTimeout(this.#timer);
    this.#settled.resolve();
  }
}
