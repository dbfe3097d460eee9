/**
 * The variables that projects pass on with `$NAME`, for a service. It starts without the shell's environment, and its
 * own file is not private, so `tiller service install` saves them in the home.
 */
import { rmSync } from "node:fs";
import * as v from "valibot";
import { writeFileAtomic } from "../host/atomic-file.ts";
import { serviceVariablesFile } from "../host/home.ts";
import { referencesIn, type Variables } from "../host/project-env.ts";
import { readStored } from "../host/workspace-records.ts";
import type { Settings } from "./settings.ts";

/** A service manager sets these itself. */
const OF_MANAGER = ["HOME", "USER", "LOGNAME"];

const schema = v.record(v.string(), v.string("must be text"), "must be an object");

function listPassedOn({ projects, otherProjects = [] }: Settings): string[] {
  const values = [...projects, ...otherProjects].flatMap(({ env = {} }) => Object.values(env));
  return [...new Set(values.flatMap(referencesIn))];
}

function readSaved({ TILLER_HOME: home }: Settings): Variables {
  return readStored(serviceVariablesFile(home), schema) ?? {};
}

/**
 * Saves those that `ofService` lacks. One that this shell lacks too keeps the value from the last install. Returns the
 * names that were saved, and what to tell the user.
 */
export function saveServiceVariables(
  settings: Settings,
  shell: NodeJS.ProcessEnv,
  ofService: Variables,
): { readonly saved: readonly string[]; readonly notes: readonly string[] } {
  const file = serviceVariablesFile(settings.TILLER_HOME);
  const known = new Map(Object.entries({ ...readSaved(settings), ...shell }));
  const wanted = listPassedOn(settings).filter((name) => !(name in ofService) && !OF_MANAGER.includes(name));
  const [saved, missing] = [wanted.filter((name) => known.has(name)), wanted.filter((name) => !known.has(name))];
  if (saved.length === 0) rmSync(file, { force: true });
  else
    writeFileAtomic(
      file,
      `${JSON.stringify(Object.fromEntries(saved.map((name) => [name, known.get(name)])), null, 2)}\n`,
    );
  const notes = [
    saved.length > 0 && `${file} has ${saved.join(", ")} for the projects' env. Run this again when a value changes.`,
    missing.length > 0 &&
      `A project's env passes on ${missing.join(", ")}, which this shell does not have. Export it and run this again, or give the value with /project settings.`,
  ];
  return { saved, notes: notes.filter((note) => note !== false) };
}

/** Adds the saved variables that `env` lacks. */
export function withServiceVariables(settings: Settings, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...readSaved(settings), ...env };
}
