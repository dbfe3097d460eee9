// Plants a fault by changing a source file as Node loads it. The product has no switch for any fault.
// Loaded with --import, this plants the fault that PLANTED_FAULT names, in child processes too.
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { FAULTS } from "./faults.ts";

/** Returns the URL of the fault's file, and that file's faulty source. Throws if the fault no longer applies. */
export function faultySource(name, faults = FAULTS) {
  if (!Object.hasOwn(faults, name)) throw new Error(`There is no fault called "${name}" in test/simulation/faults.ts.`);
  const [file, original, replacement] = faults[name];
  const url = new URL(`../../${file}`, import.meta.url);
  const pattern = new RegExp(original.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"));
  const parts = readFileSync(url, "utf8").split(pattern);
  if (parts.length !== 2) {
    throw new Error(
      `The fault "${name}" no longer applies: ${file} has \`${original}\` ${parts.length - 1} times, not once. Update it in test/simulation/faults.ts.`,
    );
  }
  return { url: url.href, source: parts.join(replacement) };
}

/** Only modules that are imported afterwards are affected. */
export function plant(name) {
  const { url, source } = faultySource(name);
  registerHooks({
    load: (loading, context, next) =>
      loading === url ? { ...next(loading, context), source } : next(loading, context),
  });
}

if (process.env.PLANTED_FAULT) plant(process.env.PLANTED_FAULT);
