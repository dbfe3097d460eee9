/** Pure functions that turn each observation of `tiller doctor` into the result of a check. */
import type { FoundApplication } from "../protocol/application.ts";
import { NO_MODEL } from "../protocol/settings.ts";
import { interactionsUrl, isRegisteredAs, localEndpointProblem, permissionsProblem } from "./bot-requirements.ts";
import type { Server } from "./bot.ts";
import type { Health } from "./health.ts";
import type { SandboxReport } from "./machine-checks.ts";
import { projectsProblem } from "./projects.ts";
import type { Settings } from "./settings.ts";

export interface CheckResult {
  readonly status: "ok" | "failed" | "skipped";
  /** For a failed check, the message includes the fix. */
  readonly message: string;
}

/** The first version of git that has `GIT_CONFIG_GLOBAL`. */
const OLDEST_GIT = "2.32";
/** The edge rejects an interaction whose timestamp is five minutes off, so this check fails well before that. */
const CLOCK_LIMIT_MS = 60_000;

export const ok = (message: string): CheckResult => ({ status: "ok", message });
export const failed = (message: string): CheckResult => ({ status: "failed", message });
export const skipped = (message: string): CheckResult => ({ status: "skipped", message });

/** `mode` holds the settings file's permission bits, or null if the file does not exist. */
export function checkSettings(settings: Settings, file: string, mode: number | null): CheckResult {
  const problem = projectsProblem(settings);
  if (problem) return failed(problem);
  if (mode === null) return ok(`There is no ${file}, so the environment and the defaults apply.`);
  return mode & 0o077 ? failed(`Other users can read or change ${file}: run \`chmod 600\` on it.`) : ok(file);
}

export function checkIntent({ hasContentIntent }: FoundApplication, settings: Settings): CheckResult {
  if (settings.TILLER_GATEWAY === "off") return skipped("The Gateway is off, so plain messages are not read.");
  return hasContentIntent
    ? ok("Message Content is on.")
    : failed("Message Content is off, so plain replies cannot be read: run `tiller setup`.");
}

export function checkPermissions(applicationId: string, servers: readonly Server[]): CheckResult {
  const problem = permissionsProblem(applicationId, servers);
  return problem ? failed(problem) : ok(`The bot has what it needs in ${servers.map(({ name }) => name).join(", ")}.`);
}

export function checkCommands(expected: readonly { readonly name: string }[], stored: readonly unknown[]): CheckResult {
  const stale = expected.filter((command) => !stored.some((each) => isRegisteredAs(command, each)));
  return stale.length === 0
    ? ok(`All ${expected.length} are registered.`)
    : failed(`These are missing or out of date: ${stale.map(({ name }) => name).join(", ")}. Run \`tiller setup\`.`);
}

export function checkEndpoint({ endpoint }: FoundApplication, settings: Settings): CheckResult {
  const { TILLER_EDGE_URL: edge, TILLER_GATEWAY: gateway } = settings;
  const passed = ok(endpoint === null ? "Commands come over the Gateway." : `Commands go to ${endpoint}.`);
  if (edge === undefined) {
    const problem = localEndpointProblem(endpoint, settings);
    return problem ? failed(problem) : passed;
  }
  if (endpoint === interactionsUrl(edge) || (endpoint === null && gateway === "on")) return passed;
  return failed(`Commands go to ${endpoint ?? "nowhere"}, and not to the edge at ${edge}: run \`tiller deploy\`.`);
}

export function checkEdge(url: string, health: Health, isDeployed: boolean): CheckResult {
  if (health.kind === "up") {
    const running = `${url} runs pi-tiller ${health.release}.`;
    return health.warning === null ? ok(running) : failed(`${running} ${health.warning}`);
  }
  if (health.kind === "unhealthy") return failed(health.message);
  return failed(
    `${url} does not answer: ${isDeployed ? "check the network, or run `tiller deploy`" : "run `tiller start`"}.`,
  );
}

export function checkClock(aheadMs: number | null): CheckResult {
  if (aheadMs === null) return skipped("Neither Discord nor a deployed edge reported the time.");
  const seconds = Math.round(Math.abs(aheadMs) / 1000);
  return Math.abs(aheadMs) <= CLOCK_LIMIT_MS
    ? ok(`It is right to within ${Math.max(seconds, 1)} s.`)
    : failed(`It is ${seconds} s ${aheadMs > 0 ? "ahead" : "behind"}: turn on network time in the system's settings.`);
}

export function checkMachines(health: Health): CheckResult {
  if (health.kind !== "up") return skipped("This needs the edge.");
  if (health.mismatched > 0)
    return failed(
      `${health.machines} connected, and ${health.mismatched} refused for another version, whose messages wait: /machine list says what to update.`,
    );
  return health.machines > 0
    ? ok(`${health.machines} connected.`)
    : failed(
        "None is connected, so messages wait: run `tiller worker` on one, with a line from /machine pair if it is new.",
      );
}

/** `version` is the output of `git version`, or null if git is not installed. */
export function checkGit(version: string | null): CheckResult {
  const [number] = /\d+\.\d+(\.\d+)?/.exec(version ?? "") ?? [];
  if (number !== undefined && number.localeCompare(OLDEST_GIT, "en", { numeric: true }) >= 0) return ok(number);
  const found = number === undefined ? "There is no git" : `git ${number} is too old`;
  return failed(`${found}, and /diff and worktrees need it: install ${OLDEST_GIT} or newer.`);
}

export function checkModel(name: string | null): CheckResult {
  return name === null ? failed(NO_MODEL) : ok(name);
}

export function checkSandbox({ use, problem }: SandboxReport): CheckResult {
  if (use === "off") return skipped(`It is off. ${problem ?? "It works here: remove the setting that turns it off."}`);
  if (problem === null) return ok("It is on, and it starts.");
  return failed(
    use === "required"
      ? `${problem} Until then, no thread runs in a project whose settings ask for the sandbox.`
      : `${problem} Until then, messages wait, and the bot's owner can press "Run without the sandbox" in Discord.`,
  );
}
