// Plants a fault by changing a source file as Node loads it. The product has no switch for any fault.
// Loaded with --import, this plants the fault that PLANTED_FAULT names, in child processes too.
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { FAULTS } from "./faults.ts";

/** Matches the text, however it is wrapped. */
const patternOf = (text) => new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"));

/** Returns the URL of the fault's file, and that file's faulty source. Throws if the fault no longer applies. */
export function faultySource(name, faults = FAULTS) {
  if (!Object.hasOwn(faults, name)) throw new Error(`There is no fault called "${name}" in test/simulation/faults.ts.`);
  const [file, original, replacement] = faults[name];
  const url = new URL(`../../${file}`, import.meta.url);
  const parts = readFileSync(url, "utf8").split(patternOf(original));
  if (parts.length !== 2) {
    throw new Error(
      `The fault "${name}" no longer applies: ${file} has \`${original}\` ${parts.length - 1} times, not once. Update it in test/simulation/faults.ts.`,
    );
  }
  return { url: url.href, source: parts.join(replacement) };
}

/** Only modules that are imported afterwards are affected. */
export function plant(name, faults = FAULTS) {
  const { url, source } = faultySource(name, faults);
  const [, original, replacement] = faults[name];
  const build = new URL("../../dist/", import.meta.url).href;
  registerHooks({
    load(loading, context, next) {
      const loaded = next(loading, context);
      if (loading === url) return { ...loaded, source };
      // The worker's processes run from the build, which keeps the source's expressions as they are.
      if (!loading.startsWith(build)) return loaded;
      return { ...loaded, source: String(loaded.source).replace(patternOf(original), () => replacement) };
    },
  });
}

if (process.env.PLANTED_FAULT) plant(process.env.PLANTED_FAULT);
