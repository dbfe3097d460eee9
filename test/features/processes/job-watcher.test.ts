import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";
import { execa } from "execa";
import { watcherScript, watchReports } from "../../../src/features/processes/worker/job-watcher.ts";

/** Runs a command with or without the watcher, until all of its jobs have closed their output. */
async function run(command, isWatched) {
  const folder = mkdtempSync(join(tmpdir(), "jobs-"));
  writeFileSync(join(folder, "watch.sh"), watcherScript(folder, undefined));
  const failures = [];
  const stop = watchReports(
    folder,
    async (job) => void failures.push([job.exitCode, job.log.replace(/^bash: (line 1: )?/, "")]),
  );
  const env = isWatched ? { BASH_ENV: join(folder, "watch.sh") } : {};
  const { exitCode, stdout } = await execa("bash", ["-c", command], {
    cwd: folder,
    env,
    stdin: "ignore",
    reject: false,
  });
  stop();
  const left = readdirSync(folder).filter((name) => name.startsWith(".tiller"));
  rmSync(folder, { recursive: true });
  return { exitCode, stdout, failures, left };
}

// A job that opens the pipe `go` waits until the command, or the job before it, has opened it too.
const CASES = [
  ["echo 'a & b'; exit 7", []],
  ["set -euo pipefail; for f in; do true & done; wait; echo ok", []],
  ['while read -r line; do :; done < <(false); echo "x?a=1&b=2"', []],
  ["true & mkdir made && cd $_ && basename $PWD; false | true; echo ${PIPESTATUS[0]} $?", []],
  ["false & wait $!; echo $?", []],
  ["mkfifo go; cat go & disown; true & wait; echo done > go", []],
  ["mkfifo go; sh -c 'trap \"exit 1\" TERM; : > go; while :; do sleep 0.05; done' & cat go; kill $!", []],
  ["(exit 3) & echo started", [[3, ""]]],
  ["nohup sh -c 'echo bad; exit 4' > a.log 2>&1 & disown; echo > other.txt", [[4, "bad\n"]]],
  ["true | cat & true &", []],
  ["no-such-program > a.log 2>&1 & /bin/true", [[127, "no-such-program: command not found\n"]]],
  ["mkfifo go; true | (cat go; exit 5) & : > go", [[5, ""]]],
  [
    "mkfifo go; sh -c 'exec 3> go; echo port in use; exit 2' > a.log & true & cat go; /bin/true; cd /",
    [[2, "port in use\n"]],
  ],
];

describe("the watcher changes no command's result, and reports the jobs that failed", { concurrency: 4 }, () => {
  for (const [command, failures] of CASES)
    test(command, async () => assert.deepEqual(await run(command, true), { ...(await run(command, false)), failures }));
});
