/** Reads the scripts of a project's package.json. */
import * as v from "valibot";

const manifestSchema = v.pipe(
  v.string(),
  v.trim(),
  v.parseJson(),
  // npm ignores a script that is not a string, and people use that for comments such as `"//": ["…"]`.
  v.object({ scripts: v.record(v.string(), v.fallback(v.string(), "")) }),
);

/** Text that is not a valid manifest has no scripts. */
export function parsePackageScripts(manifest: string): Readonly<Record<string, string>> {
  const parsed = v.safeParse(manifestSchema, manifest);
  return parsed.success ? parsed.output.scripts : {};
}
