/** The install commands that a project's lockfiles imply, and the files on which an install depends. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parsePackageScripts } from "../../../host/package-scripts.ts";
import type { Project } from "../../../host/project.ts";

/** For each ecosystem, the first row whose files all exist applies. No command here rewrites its lockfile. */
const ECOSYSTEMS: readonly (readonly (readonly [command: string, ...files: string[]])[])[] = [
  [
    ["pnpm install --frozen-lockfile", "pnpm-lock.yaml"],
    ["bun install --frozen-lockfile", "bun.lock"],
    ["bun install --frozen-lockfile", "bun.lockb"],
    ["yarn install --immutable", "yarn.lock", ".yarnrc.yml"],
    ["yarn install --frozen-lockfile", "yarn.lock"],
    ["npm ci", "package-lock.json"],
    ["npm ci", "npm-shrinkwrap.json"],
  ],
  [
    ["uv sync --frozen", "uv.lock"],
    ["poetry install", "poetry.lock"],
    ["pipenv sync --dev", "Pipfile.lock"],
  ],
  [["bundle install", "Gemfile.lock"]],
  [["composer install", "composer.lock"]],
  [["cargo fetch --locked", "Cargo.lock"]],
  [["go mod download", "go.sum"]],
  [["mix deps.get", "mix.lock"]],
];

/** Returns null if the folder has no lockfile that is known here. */
export function installCommandFor(hasFile: (name: string) => boolean): string | null {
  const commands = ECOSYSTEMS.flatMap((rows) => rows.find(([, ...files]) => files.every(hasFile))?.[0] ?? []);
  return commands.length > 0 ? commands.join(" && ") : null;
}

/** Other lockfiles, manifests, the settings of package managers, patches of dependencies, and the files that choose a toolchain. */
const OTHER_INPUTS = [
  /(^|\/)(package\.json|pnpm-workspace\.yaml|\.npmrc|\.yarnrc|bunfig\.toml|\.pnpmfile\.cjs|deno\.(jsonc?|lock))$/,
  /(^|\/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|uv\.toml|environment\.ya?ml|(requirements|constraints)[\w./-]*\.(txt|in))$/,
  /(^|\/)(Gemfile|composer\.json|Cargo\.toml|go\.(mod|work)|mix\.exs|pom\.xml|[\w.-]+\.(gradle(\.kts)?|csproj|gemspec|lock))$/,
  /(^|\/)(\.tool-versions|\.?mise\.toml|\.nvmrc|\.(node|python|ruby)-version|rust-toolchain(\.toml)?|\.gitmodules)$/,
  /[.-]lock(file|\.(json|ya?ml|hcl))$|(^|\/)(pylock\.([\w-]+\.)?toml|Package\.(swift|resolved)|cabal\.project\.freeze)$/,
  /[._-](requirements|constraints)\.(txt|in)$|\.versions\.toml$|(^|\/)(Directory\.Packages\.props|pubspec\.yaml)$/,
  /(^|\/)(poetry\.toml|\.cargo\/config(\.toml)?|\.bundle\/config)$/,
  /(^|\/)(patches|\.yarn)\//,
];

/** The files that a task runner or a generator reads, by its name. */
const RUNNER_FILES: Readonly<Record<string, RegExp>> = {
  make: /^(GNU)?makefile$|\.mk$/i,
  just: /^\.?justfile$/i,
  task: /^taskfile\./i,
  prisma: /\.prisma$/,
};

/** Whether a change of this file can change what an install does, or what one of the `commands` does. */
export function isInstallInput(path: string, commands: string = ""): boolean {
  const name = path.slice(path.lastIndexOf("/") + 1);
  const words = commands.split(/[\s/;&|()<>"'=]+/);
  return (
    ECOSYSTEMS.flat().some(([, ...files]) => files.includes(name)) ||
    OTHER_INPUTS.some((pattern) => pattern.test(path)) ||
    words.includes(name) ||
    Object.entries(RUNNER_FILES).some(([runner, pattern]) => words.includes(runner) && pattern.test(name))
  );
}

const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepare"];

/** The scripts of the folder's package.json that its package manager runs at each install. */
function readInstallScripts(folder: string): string[] {
  try {
    const scripts = parsePackageScripts(readFileSync(join(folder, "package.json"), "utf8"));
    return INSTALL_SCRIPTS.flatMap((name) => scripts[name] ?? []);
  } catch {
    return [];
  }
}

/** Returns `isInstallInput` for the project's `setup` command and its install scripts. */
export function installInputsOf({ folder, setup }: Project): (path: string) => boolean {
  const commands = [setup, ...readInstallScripts(folder)].join("\n");
  return (path) => isInstallInput(path, commands);
}
