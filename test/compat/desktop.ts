import { existsSync } from "node:fs";
import { join } from "node:path";
import { tiller } from "../support/program.ts";
import { writeFiles } from "../support/repo.ts";

/** Runs `tiller worker` as the machine "desktop". `command` is a release's program; the default is this checkout's. */
export async function startDesktop(harness, edgeUrl, code, command) {
  const desktop = launchDesktop(harness, edgeUrl, code, command);
  await desktop.worker.prints(/This machine serves/);
  return desktop;
}

/** The same, without waiting for the worker to connect. */
export function launchDesktop(harness, edgeUrl, code, command) {
  const home = join(harness.root, "desktop-home");
  const settings = { TILLER_MACHINE_NAME: "desktop", DISCORD_API_URL: harness.discord.url, projects: harness.desktop };
  if (!existsSync(home)) writeFiles(home, { "settings.json": JSON.stringify(settings) });
  const run = (...args) => tiller(args, { ...harness.env, TILLER_HOME: home }, { command });
  const worker = run("worker", "--edge", edgeUrl, "--code", code);
  return { home, worker, run };
}

/** Uses `/machine pair`, and returns the one-time code. */
export async function pairingCode(harness) {
  const { original } = await harness.general.command("machine pair");
  await harness.general.becomes(original, /--code \w+/);
  return /--code (\w+)/.exec(original.content)[1];
}
