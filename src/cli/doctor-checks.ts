/** What `tiller doctor` makes of each thing that it has looked at. */
import type { FoundApplication } from "../protocol/application.ts";
import { NO_MODEL } from "../protocol/settings.ts";
import { endpointOf, isRegisteredAs, localEndpointFault, permissionsFault } from "./bot-requirements.ts";
import type { Server } from "./bot.ts";
import type { Health } from "./health.ts";
import { projectsProblem } from "./projects.ts";
import type { Settings } from "./settings.ts";

export interface Finding {
  readonly status: "ok" | "failed" | "skipped";
  /** A failure's names the mend. */
  readonly message: string;
}

/** The first to have `--path-format`. */
const OLDEST_GIT = "2.31";
/** Interactions are refused at five minutes, so this warns well before. */
const CLOCK_LIMIT_MS = 60_000;

export const ok = (message: string): Finding => ({ status: "ok", message });
export const failed = (message: string): Finding => ({ status: "failed", message });
export const skipped = (message: string): Finding => ({ status: "skipped", message });

/** `mode` is null if there is no file. */
export function judgeSettings(settings: Settings, file: string, mode: number | null): Finding {
  const fault = projectsProblem(settings);
  if (fault) return failed(fault);
  if (mode === null) return ok(`There is no ${file}, so the environment and the defaults apply.`);
  return mode & 0o077 ? failed(`Other users can read or change ${file}: run \`chmod 600\` on it.`) : ok(file);
}

export function judgeIntent({ hasContentIntent }: FoundApplication, settings: Settings): Finding {
  if (settings.TILLER_GATEWAY === "off") return skipped("The Gateway is off, so plain messages are not read.");
  return hasContentIntent
    ? ok("Message Content is on.")
    : failed("Message Content is off, so plain replies cannot be read: run `tiller setup`.");
}

export function judgePermissions(applicationId: string, servers: readonly Server[]): Finding {
  const fault = permissionsFault(applicationId, servers);
  return fault ? failed(fault) : ok(`The bot has what it needs in ${servers.map(({ name }) => name).join(", ")}.`);
}

export function judgeCommands(wanted: readonly { readonly name: string }[], stored: readonly unknown[]): Finding {
  const stale = wanted.filter((command) => !stored.some((each) => isRegisteredAs(command, each)));
  return stale.length === 0
    ? ok(`All ${wanted.length} are registered.`)
    : failed(`These are missing or out of date: ${stale.map(({ name }) => name).join(", ")}. Run \`tiller setup\`.`);
}

export function judgeEndpoint({ endpoint }: FoundApplication, settings: Settings): Finding {
  const { TILLER_EDGE_URL: edge, TILLER_GATEWAY: gateway } = settings;
  const fine = ok(endpoint === null ? "Commands come over the Gateway." : `Commands go to ${endpoint}.`);
  if (edge === undefined) {
    const fault = localEndpointFault(endpoint, settings);
    return fault ? failed(fault) : fine;
  }
  if (endpoint === endpointOf(edge) || (endpoint === null && gateway === "on")) return fine;
  return failed(`Commands go to ${endpoint ?? "nowhere"}, and not to the edge at ${edge}: run \`tiller deploy\`.`);
}

export function judgeEdge(url: string, health: Health, isDeployed: boolean): Finding {
  if (health.kind === "up") return ok(`${url} runs pi-tiller ${health.release}.`);
  if (health.kind === "faulty") return failed(health.sentence);
  return failed(
    `${url} does not answer: ${isDeployed ? "check the network, or run `tiller deploy`" : "run `tiller start`"}.`,
  );
}

export function judgeClock(aheadMs: number | null): Finding {
  if (aheadMs === null) return skipped("Neither Discord nor a deployed edge told the time.");
  const seconds = Math.round(Math.abs(aheadMs) / 1000);
  return Math.abs(aheadMs) <= CLOCK_LIMIT_MS
    ? ok(`It is right to within ${Math.max(seconds, 1)} s.`)
    : failed(`It is ${seconds} s ${aheadMs > 0 ? "ahead" : "behind"}: turn on network time in the system's settings.`);
}

export function judgeMachines(health: Health): Finding {
  if (health.kind !== "up") return skipped("This needs the edge.");
  return health.machines > 0
    ? ok(`${health.machines} connected.`)
    : failed(
        "None is connected, so messages wait: run `tiller worker` on one, with a line from /machine pair if it is new.",
      );
}

/** `version` is what `git version` printed, or null if there is no git. */
export function judgeGit(version: string | null): Finding {
  const [number] = /\d+\.\d+(\.\d+)?/.exec(version ?? "") ?? [];
  if (number !== undefined && number.localeCompare(OLDEST_GIT, "en", { numeric: true }) >= 0) return ok(number);
  const found = number === undefined ? "There is no git" : `git ${number} is too old`;
  return failed(`${found}, and /diff and worktrees need it: install ${OLDEST_GIT} or newer.`);
}

export function judgeModel(name: string | null): Finding {
  return name === null ? failed(NO_MODEL) : ok(name);
}
