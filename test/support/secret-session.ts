// Registers three secrets, and runs jobs in a real pi session through the filter that hides them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { openHome } from "../../src/host/home.ts";
import { runQuery } from "../../src/worker/pi/features.ts";
import { runJob } from "../../src/worker/pi/job-runner.ts";
import { openSession } from "../../src/worker/pi/open-session.ts";
import { sdk } from "../../src/worker/pi/sdk.ts";
import { registerSecrets } from "../../src/worker/secrets/known.ts";
import { createQueryRunner } from "../../src/worker/supervisor/features.ts";
import { prepareEvent } from "../../src/worker/supervisor/outgoing.ts";
import { NEW_RECORD, Workspace } from "../../src/worker/workspace/workspace.ts";
import { supervisorFeatures } from "./features.ts";
import { usePi } from "./real-pi.ts";
import { sessionFeatures } from "./session-features.ts";

// Only the secrets contain "Z" or "Q", so finding either letter finds any part of a secret, however short.
export const KEY = "ZQZZQQZZZQQQ1ZQ2QZ3ZZ4QQ5ZQZ";

export const PASSPHRASE = 'QQZ  ZZQQ\t"QZQZ ZZZQ';

export const PEM = ["QZZQZZQZZQZZ", "ZQQZQQZQQZQQ", "QQQQZZZZQQQQ", "ZZZZQQQQZZZZ", "QZQZQZQZQZQZ", "ZQ1ZQ1"].join(
  "\n",
);

registerSecrets(Object.entries({ API_KEY: KEY, DB_PASSWORD: PASSPHRASE, TLS_KEY: PEM }));

export const bench = await usePi();

export const prepare = (event) => prepareEvent(event, supervisorFeatures);

export const filler = (length) => "x".repeat(length);

export const decode = (pieces) => Buffer.from(pieces.map(({ base64 }) => base64).join(""), "base64");

export function assertNoSecret(value, message) {
  assert.equal(/[ZQ].{0,80}/.exec(JSON.stringify(value))?.[0], undefined, message);
}

/** A real pi session in a git repository, with the worker's real job and query handlers. */
export async function openThread(t, threadId, messages = [], stored = {}) {
  const folder = join(bench.folder, threadId);
  mkdirSync(folder);
  const git = (...args) => execFileSync("git", args, { cwd: folder });
  git("init", "--quiet", `--initial-branch=fix-${KEY}`);
  const home = openHome(bench.home);
  const project = { name: "app", folder, approvals: false, spendCap: 0 };
  const context = {
    home,
    projects: [project],
    agentDir: bench.agentDir,
    secretFiles: [],
    children: {},
    features: sessionFeatures,
  };
  const workspace = new Workspace(home, threadId, { ...NEW_RECORD, project, folder, worktree: null, ...stored });
  const file = sdk.SessionManager.open(join(bench.root, `${threadId}.jsonl`), bench.root, folder);
  const { session } = await openSession(context, workspace, file, () => {});
  t.after(() => session.dispose());
  for (const message of messages) await session.prompt(message);
  const run = async (job) => {
    const output = await runJob(job, { ...context, id: "1", session, workspace, signal: t.signal, inform() {} });
    const events = prepare({ kind: "handled", id: "1", output });
    return { result: events.at(-1).result, upload: decode(events.slice(0, -1)) };
  };
  const sessionOf = () => ({ runQuery: (query) => runQuery(query, context, session) });
  return { folder, git, run, answer: createQueryRunner({ features: supervisorFeatures, sessionOf }) };
}
