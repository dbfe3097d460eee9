// What real pi leaves on the disk when a command prints without end, and what the worker removes later.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readDiskUsage } from "../../../src/host/disk-usage.ts";
import { openHome } from "../../../src/host/home.ts";
import { eventually } from "../../support/basics.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({
  withHooks: false,
  projectsIn: ({ root }) => {
    for (const name of ["plain", "sandboxed"]) mkdirSync(join(root, name));
    return [{ folder: join(root, "plain") }, { folder: join(root, "sandboxed"), sandbox: { hosts: [], write: [] } }];
  },
});

const FLOOD = "echo first; yes $(printf %0999d 0) | head -c 30000000; echo; echo last";

for (const project of ["plain", "sandboxed"]) {
  const options = project === "plain" ? {} : NEEDS_SANDBOX;
  test(
    `in a ${project} project, the start and the end of 30 MB of output are saved where pi can read them`,
    options,
    async () => {
      const thread = await system.newChannel().open("hello", { project });
      await thread.waitForIdle(/^Read: hello/);
      system.script = ({ messages }) =>
        messages.at(-1).role === "user"
          ? { tools: [{ name: "bash", args: { command: FLOOD } }] }
          : { text: "Output: done" };
      await thread.ask("flood");
      const [, path] = /\nlast\n+\[Showing lines \d+-30003 of 30003.* Full output: (.+)\]$/.exec(
        system.requests.at(-1).messages.at(-1).text,
      );
      await thread.outcome("sh", { command: FLOOD });

      const folder = join(system.home, "files", thread.id);
      const logs = readdirSync(folder).filter((name) => name.endsWith(".log"));
      assert.equal(logs.length, 2);
      for (const name of logs) {
        const saved = readFileSync(join(folder, name), "utf8");
        assert.equal(Math.round(saved.length / 2 ** 20), 10);
        assert.equal(
          saved.replace(/^0*\n/gm, "").replace(/ To keep.*/, ""),
          "first\n[18.6 MiB were left out here.\nlast\n",
        );
      }
      assert.deepEqual(
        readdirSync(system.env.TMPDIR).filter((name) => name.startsWith("pi-")),
        [],
      );
      await thread.outcome("sh", { command: `echo "it begins with $(head -1 "${path}")"` });
      await thread.shows(/it begins with first/);
    },
  );
}

test("a worker that starts removes expired output, and then measures what is left", async () => {
  const home = openHome(system.home);
  await system.worker.stop();
  const names = readdirSync(home.files, { recursive: true }).filter((name) => name.endsWith(".log"));
  const [kept, ...expired] = names.map((name) => join(home.files, name));
  const lastWeek = new Date(Date.now() - 8 * 24 * 60 * 60_000);
  for (const path of expired) utimesSync(path, lastWeek, lastWeek);
  const startedAt = Date.now();
  await system.startWorker();
  await eventually(() => readDiskUsage(home).measuredAt > startedAt);
  assert.deepEqual(
    [kept, ...expired].filter((path) => existsSync(path)),
    [kept],
  );
  assert.equal(Math.round(readDiskUsage(home).kinds.output.bytes / 2 ** 20), 10);
});
