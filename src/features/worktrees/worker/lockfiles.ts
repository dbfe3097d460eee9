/** The install commands that a project's lockfiles imply. */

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

/** Whether a change of this file can change what an install does. */
export function isInstallInput(path: string): boolean {
  const name = path.slice(path.lastIndexOf("/") + 1);
  return ECOSYSTEMS.flat().some(([, ...files]) => files.includes(name));
}
