// What every recorder does at its end: it reads the stopped edge and Discord's stand-in, and writes a fixture folder.
import { realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT } from "../../support/program.ts";
import { writeFiles } from "../../support/repo.ts";
import { readObject } from "../object-files.ts";
import { dumpDiscord } from "./discord.ts";

export const toLines = (entries) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");

/** Returns the stored rows, and the fixture files of the edge and of Discord. The edge must be stopped. */
export function dumpEdge({ home, discord: { world } }, skippedThreads = new Set()) {
  const channels = [...world.channels.values()].filter(({ id }) => !skippedThreads.has(id));
  const starters = channels.flatMap(({ messages }) => messages.map(({ id }) => id));
  const threadIds = new Set([...channels.map(({ id }) => id), ...starters].filter((id) => !skippedThreads.has(id)));
  const objects = [["Hub", "hub"], ["Gateway", "gateway"], ...[...threadIds].map((id) => ["Thread", id])].flatMap(
    ([className, name]) => {
      const stored = readObject(home, className, name);
      return stored ? { object: { class: className, name }, ...stored } : [];
    },
  );
  const rows = objects.flatMap(({ object, rows: own }) => own.map((row) => ({ ...object, ...row })));
  const alarms = objects.flatMap(({ object, alarm }) => (alarm ? { ...object, alarm } : []));
  return {
    rows,
    files: {
      "storage.jsonl": toLines(rows),
      "alarms.jsonl": toLines(alarms),
      "discord.jsonl": toLines(dumpDiscord(world, channels)),
    },
  };
}

/** Replaces fixtures/NAME with the files, with a placeholder for everything that belongs to this machine or this run. */
export async function saveFixture(name, files, harness, edgeUrl) {
  const placeholders = {
    home: harness.home,
    root: harness.root,
    modules: realpathSync(join(ROOT, "node_modules")),
    discord: new URL(harness.discord.url).host,
    edge: new URL(edgeUrl).host,
    publicKey: harness.discord.world.publicKey,
  };
  const portable = (text) =>
    Object.entries(placeholders).reduce((result, [key, value]) => result.replaceAll(value, `{{${key}}}`), text);
  const folder = join(import.meta.dirname, "..", "fixtures", name);
  rmSync(folder, { recursive: true, force: true });
  writeFiles(folder, Object.fromEntries(Object.entries(files).map(([path, text]) => [path, portable(text)])));
  await execa("npx", ["prettier", "--write", "--log-level", "warn", folder], { cwd: ROOT });
}
