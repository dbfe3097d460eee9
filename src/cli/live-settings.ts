/** The settings of projects that can change while the worker runs. It saves them, and lays them over those of the start. */
import * as v from "valibot";
import { settingsFile } from "../host/home.ts";
import { findVariableProblem } from "../host/project-env.ts";
import { DEFAULT_SANDBOX_HOSTS, type Project, toHostWords } from "../host/project.ts";
import { parseSettings } from "../protocol/settings.ts";
import type { LiveKey, ProjectChange } from "../worker/supervisor/ipc.ts";
import { folderOf } from "./projects.ts";
import { type EntryChange, saveProjectEntry } from "./settings-file.ts";
import { projectSchema, type ProjectSettings, readProjectEntries, type Settings } from "./settings.ts";

type Key = LiveKey | "env";
const KEYS: readonly Key[] = ["setup", "check", "env", "base", "sandboxHosts", "spendCap"];

export class LiveSettings {
  readonly #settings: Settings;
  /** The file's entries when it was last read, by their folders. */
  #entries: ReadonlyMap<string, ProjectSettings>;
  /** For each folder, the keys that have changed since the start. */
  readonly #changed = new Map<string, Set<Key>>();

  constructor(settings: Settings) {
    this.#settings = settings;
    this.#entries = byFolder(readProjectEntries(settings.TILLER_HOME));
  }

  applyTo(project: Project): Project {
    const [entry, changed] = [this.#entries.get(project.folder), this.#changed.get(project.folder)];
    if (!changed) return project;
    const { TILLER_SPEND_CAP: usualCap = 0, TILLER_SANDBOX_HOSTS: usualHosts = DEFAULT_SANDBOX_HOSTS } = this.#settings;
    const sandbox = project.sandbox && { ...project.sandbox, hosts: entry?.sandboxHosts ?? usualHosts };
    return {
      ...project,
      ...(changed.has("setup") && { setup: entry?.setup }),
      ...(changed.has("check") && { check: entry?.check }),
      ...(changed.has("env") && { env: entry?.env }),
      ...(changed.has("base") && { base: entry?.base }),
      ...(changed.has("sandboxHosts") && { sandbox }),
      ...(changed.has("spendCap") && { spendCap: entry?.spendCap ?? usualCap }),
    };
  }

  /** Throws if the file is not valid, and then changes nothing. */
  reload(): void {
    const [before, now] = [this.#entries, byFolder(readProjectEntries(this.#settings.TILLER_HOME))];
    for (const folder of [...before.keys(), ...now.keys()])
      for (const key of KEYS)
        if (JSON.stringify(before.get(folder)?.[key]) !== JSON.stringify(now.get(folder)?.[key]))
          this.#mark(folder, key);
    this.#entries = now;
  }

  /** Throws with the cause and the fix if a value or the file is not valid. No error quotes a value. */
  save(change: Extract<ProjectChange, { kind: "set" | "set-env" }>): void {
    const { folder } = change;
    const { TILLER_HOME: home } = this.#settings;
    const changes =
      change.kind === "set"
        ? [{ key: change.key, value: parseTyped(change.key, change.text) }]
        : Object.entries(change.variables).map(([name, value]) => toVariableChange(name, value));
    const entries = readProjectEntries(home);
    const entry = byFolder(entries).get(folder);
    // An ordinary entry would change which folders the next start serves.
    const place = entry ? entries.indexOf(entry) : { path: folder, serve: false };
    if (entry || changes.some(({ value }) => value !== undefined))
      saveProjectEntry(settingsFile(home), place, changes, (text) => readProjectEntries(home, text));
    this.reload();
    this.#mark(folder, change.kind === "set" ? change.key : "env");
  }

  #mark(folder: string, key: Key): void {
    this.#changed.set(folder, (this.#changed.get(folder) ?? new Set<Key>()).add(key));
  }
}

/** Of several entries for one folder, the first that is served counts, or else the first. */
function byFolder(entries: readonly ProjectSettings[]): Map<string, ProjectSettings> {
  const ordered = entries.toSorted((a, b) => Number(a.serve === false) - Number(b.serve === false));
  return new Map(ordered.reverse().map((entry) => [folderOf(entry), entry]));
}

/** Returns the value for the file, or undefined if the key is to be removed. */
function parseTyped(key: LiveKey, typed: string): unknown {
  const text =
    key === "spendCap" ? typed.replace(/^(none|off|no cap)$/i, "0").replace(/\s*(\$|usd|dollars?)\s*/gi, "") : typed;
  if (typed === "") return undefined;
  const value = parseSettings(v.pick(projectSchema, [key]), { [key]: text || typed }, () => key)[key];
  // The file keeps the word "default", which stands for more hosts in a later release.
  return Array.isArray(value) ? toHostWords(value) : value;
}

function toVariableChange(variable: string, value: string | null): EntryChange {
  const problem = value === null ? null : findVariableProblem(variable, value);
  if (problem !== null) throw new Error(`In env, ${problem}.`);
  return { key: "env", variable, value: value ?? undefined };
}
