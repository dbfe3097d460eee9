/**
 * Calls GitHub's REST API through `gh api`, which supplies the login and the proxy. Unlike those of `gh pr` and `gh
 * run`, its flags and its output are nearly the same in old and new releases of gh.
 */
import { execa } from "execa";
import * as v from "valibot";
import { INTERNAL_ENVIRONMENT } from "../../../host/processes.ts";
import { clipLine } from "../../../protocol/text.ts";

const ERROR_OUTPUT_SHOWN = 350;
const RATE_LIMIT = /rate limit/i;
const ALLOW_ESCAPES = "--allow-escape-sequences";

export class GitHubError extends Error {
  /** The HTTP status, or undefined if GitHub did not answer. */
  readonly status: number | undefined;
  /** GitHub's or gh's own words, without the advice that `message` adds. */
  readonly reason: string;

  constructor(message: string, status?: number, reason = "") {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

/** gh is not installed, or has no login that works. */
export class GhSetupError extends GitHubError {}

/** Each path is relative to `repos/OWNER/NAME`, and is empty or starts with a slash. */
export interface RepositoryApi {
  get<T>(path: string, schema: v.GenericSchema<unknown, T>): Promise<T>;
  /** Reads every page. `field` names the list in an answer that is an object. */
  list<T>(path: string, item: v.GenericSchema<unknown, T>, field?: string): Promise<T[]>;
  send<T>(method: "POST" | "PUT", path: string, body: object, schema: v.GenericSchema<unknown, T>): Promise<T>;
  text(path: string): Promise<string>;
  /** For the few changes that the REST API cannot make. */
  mutate(query: string, variables: object): Promise<void>;
}

export function repositoryApi(repository: Repository, signal: AbortSignal): RepositoryApi {
  const root = `repos/${encodeURIComponent(repository.owner)}/${encodeURIComponent(repository.name)}`;
  const run = (path: string, flags: readonly string[] = [], input?: string): Promise<GhOutcome> =>
    runGh(["api", `--hostname=${repository.host}`, ...flags, root + path], signal, input);
  const outputOf = (outcome: GhOutcome): string => {
    if (outcome.ending !== "succeeded") throw explainFailure(outcome, repository);
    return outcome.stdout;
  };
  const parse = <T>(schema: v.GenericSchema<unknown, T>, json: string): T => {
    const result = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), json);
    if (result.success) return result.output;
    const field = v.getDotPath(result.issues[0]) ?? "the answer";
    throw new GitHubError(`tiller cannot read ${field} from ${repository.host}. Update gh and tiller on the machine.`);
  };
  return {
    get: async (path, schema) => parse(schema, outputOf(await run(path))),
    async list(path, item, field = "") {
      // Releases of gh differ in how they join pages, but all can print one item on each line.
      const lines = outputOf(await run(path, ["--paginate", `--jq=.${field}[] | @json`])).split("\n");
      return lines.filter(Boolean).map((line) => parse(item, line));
    },
    send: async (method, path, body, schema) =>
      parse(schema, outputOf(await run(path, [`--method=${method}`, "--input=-"], JSON.stringify(body)))),
    async text(path) {
      // A new gh prints coloured text only with this flag, and an old gh rejects the flag.
      const outcome = await run(path);
      return outputOf(outcome.stderr.includes(ALLOW_ESCAPES) ? await run(path, [ALLOW_ESCAPES]) : outcome);
    },
    async mutate(query, variables) {
      // gh fails if the answer lists an error, although its status is 200.
      const args = ["api", `--hostname=${repository.host}`, "--method=POST", "--input=-", "graphql"];
      outputOf(await runGh(args, signal, JSON.stringify({ query, variables })));
    },
  };
}

/** A token can have access to a repository's pull requests without having access to its checks or its Actions. */
export async function nullIfDenied<T>(request: Promise<T>): Promise<T | null> {
  return request.catch((error: unknown) => {
    // GitHub answers 403 at its rate limit too.
    if (error instanceof GitHubError && [403, 404].includes(error.status ?? 0) && !RATE_LIMIT.test(error.reason))
      return null;
    throw error;
  });
}

const errorBodySchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    message: v.string(),
    errors: v.optional(
      v.array(
        v.union([
          v.string(),
          v.object({ message: v.optional(v.string()), field: v.optional(v.string()), code: v.optional(v.string()) }),
        ]),
      ),
      [],
    ),
  }),
);

export function explainFailure({ ending, stdout, stderr }: GhOutcome, { host, owner, name }: Repository): GitHubError {
  const digits = /\bHTTP (\d{3})\b/.exec(stderr)?.[1];
  const status = digits === undefined ? undefined : Number(digits);
  const reason = clipLine(withoutCredentials(reasonIn(stdout) ?? stderr.replace(/^gh: /, "")), ERROR_OUTPUT_SHOWN);
  const said = reason.replace(/\.$/, "");
  const error = (message: string): GitHubError => new GitHubError(message, status, reason);
  const setupError = (message: string): GitHubError => new GhSetupError(message, status, reason);
  const login = `Run \`gh auth login --hostname ${host}\` on the machine.`;
  if (ending === "missing")
    return setupError(
      "gh is not installed on the machine. Install it from https://cli.github.com, and run `gh auth login`.",
    );
  if (ending === "logged-out") return setupError(`gh is not logged in to ${host}. ${login}`);
  if (ending === "timed-out") return error(`${host} did not answer in time, and may have acted. Try again.`);
  if (status === undefined) return error(`gh said: ${said}. Check that \`gh auth status\` works on the machine.`);
  if (status === 401) return setupError(`${host} does not accept gh's login. ${login}`);
  if (status === 429 || RATE_LIMIT.test(reason))
    return error(`gh's account has reached the rate limit of ${host}. Try again later.`);
  if (status === 403 || status === 404)
    return error(`${host} said: ${said}. Check that the account in \`gh auth status\` has access to ${owner}/${name}.`);
  return error(`${host} said: ${said}.${status >= 500 ? " Try again later." : ""}`);
}

/** When GitHub refuses a request, gh prints the body of the answer on its standard output. */
function reasonIn(stdout: string): string | undefined {
  const body = v.safeParse(errorBodySchema, stdout);
  if (!body.success) return undefined;
  const details = body.output.errors.map((detail) =>
    typeof detail === "string" ? detail : (detail.message ?? [detail.field, detail.code].join(" ").trim()),
  );
  return details.join("; ") || body.output.message;
}

/** A proxy's URL can contain a password, and the query of a log's URL is a signature that grants access. */
function withoutCredentials(text: string): string {
  return text
    .replace(/\/\/[^/\s]+@/g, "//")
    .replace(/(\/\/[^\s?"]+)\?[^\s"]+/g, "$1")
    .replace(/\b(?:gh[oprsu]|github_pat)_\w+/g, "[token]");
}

const TIMEOUT_MS = 60_000;

const ENV = {
  ...INTERNAL_ENVIRONMENT,
  GH_PROMPT_DISABLED: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
  GH_NO_EXTENSION_UPDATE_NOTIFIER: "1",
  GH_TELEMETRY: "false",
  GH_PAGER: "cat",
  NO_COLOR: "1",
  // If the user has set one of these, gh mixes colours or a trace of its requests into its output.
  CLICOLOR_FORCE: undefined,
  GH_FORCE_TTY: undefined,
  GH_DEBUG: undefined,
  DEBUG: undefined,
};

interface GhOutcome {
  readonly ending: "succeeded" | "failed" | "logged-out" | "missing" | "timed-out";
  readonly stdout: string;
  readonly stderr: string;
}

/**
 * Runs the user's own `gh`. It needs the user's login, so it never runs in a thread's sandbox. Throws only if `signal`
 * aborts.
 */
export async function runGh(args: readonly string[], signal: AbortSignal, input = ""): Promise<GhOutcome> {
  const { failed, isCanceled, timedOut, code, exitCode, stdout, stderr } = await execa("gh", args, {
    // Inside a repository, gh would run git with that repository's configuration, which the agent can write.
    cwd: "/",
    input,
    env: ENV,
    timeout: TIMEOUT_MS,
    cancelSignal: signal,
    reject: false,
  });
  if (isCanceled) throw new Error("gh was stopped, and its request may have reached GitHub.");
  if (!failed) return { ending: "succeeded", stdout, stderr };
  if (code === "ENOENT") return { ending: "missing", stdout: "", stderr: "" };
  // `gh help exit-codes` reserves 4 for a missing login.
  return { ending: timedOut ? "timed-out" : exitCode === 4 ? "logged-out" : "failed", stdout, stderr };
}

export interface Repository {
  /** In lower case, and without a port. */
  readonly host: string;
  /** Contains slashes for a subgroup on GitLab. */
  readonly owner: string;
  readonly name: string;
}
