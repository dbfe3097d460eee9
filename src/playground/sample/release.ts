/**
 * A pi extension for the sample, which shows a select dialog and an input dialog. It is copied out of the package as a
 * single file, so it must not import any other module of tiller.
 */
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

interface Context {
  readonly cwd: string;
  readonly ui: {
    select(title: string, options: string[]): Promise<string | undefined>;
    input(title: string, placeholder: string): Promise<string | undefined>;
    notify(text: string): void;
  };
}

interface Pi {
  registerCommand(name: string, command: { description: string; handler(args: string, ctx: Context): unknown }): void;
}

async function release({ cwd, ui }: Context): Promise<void> {
  const path = join(cwd, "package.json");
  const manifest = JSON.parse(readFileSync(path, "utf8")) as { version: string };
  const [major = 0, minor = 0, patch = 0] = manifest.version.split(".").map(Number);
  const next = [`${major}.${minor}.${patch + 1}`, `${major}.${minor + 1}.0`, `${major + 1}.0.0`];
  const version = await ui.select(`Which version comes after ${manifest.version}?`, next);
  if (version === undefined) return;
  const note = await ui.input(`What is new in ${version}?`, "No cent is lost any more");
  if (note === undefined) return;
  writeFileSync(path, `${JSON.stringify({ ...manifest, version }, null, 2)}\n`);
  appendFileSync(join(cwd, "CHANGELOG.md"), `- ${version}: ${note}\n`);
  ui.notify(`The sample is now at ${version}. /diff shows the change.`);
}

export default function register(pi: Pi): void {
  pi.registerCommand("release", { description: "Raise the sample's version", handler: (_args, ctx) => release(ctx) });
}
