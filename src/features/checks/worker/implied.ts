/** The test command that a project's files imply. It is offered once to a project that has no check. */
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Home, nameFor } from "../../../host/home.ts";
import { parsePackageScripts } from "../../../host/package-scripts.ts";

/** The files in the top folder of a project. `read` returns an empty string for one that cannot be read. */
export interface TopFolder {
  readonly names: readonly string[];
  read(name: string): string;
}

/** The commands are fixed, so nothing that a file says becomes part of one. */
export function impliedCheck(folder: TopFolder): string | null {
  const has = (...names: string[]): boolean => names.some((name) => folder.names.includes(name));
  const says = (pattern: RegExp, ...names: string[]): boolean => names.some((name) => pattern.test(folder.read(name)));
  const { test = "" } = parsePackageScripts(folder.read("package.json"));
  // `npm init` writes a script that only fails.
  if (!/^\s*$|no test specified/.test(test)) {
    if (has("bun.lock", "bun.lockb")) return "bun run test";
    return has("pnpm-lock.yaml") ? "pnpm test" : has("yarn.lock") ? "yarn test" : "npm test";
  }
  if (says(/^test\s*:(?!=)/m, "Makefile", "makefile", "GNUmakefile")) return "make test";
  if (has("Cargo.toml")) return "cargo test";
  if (has("go.mod")) return "go test ./...";
  if (
    has("pytest.ini", "conftest.py") ||
    says(/\bpytest\b/, "pyproject.toml", "setup.cfg", "requirements.txt", "requirements-dev.txt")
  )
    return has("uv.lock") ? "uv run pytest" : has("poetry.lock") ? "poetry run pytest" : "python3 -m pytest";
  if (has("gradlew")) return "./gradlew test";
  if (has("pom.xml")) return has("mvnw") ? "./mvnw test" : "mvn test";
  if (has("mix.exs")) return "mix test";
  if (has("Gemfile") && has(".rspec", "spec")) return "bundle exec rspec";
  return folder.names.some((name) => /\.slnx?$/.test(name)) ? "dotnet test" : null;
}

function topFolderOf(path: string): TopFolder {
  const names = readdirSync(path, { withFileTypes: true });
  const isFile = (name: string): boolean => names.some((entry) => entry.name === name && entry.isFile());
  return {
    names: names.map(({ name }) => name),
    read: (name) => (isFile(name) ? readFileSync(join(path, name), "utf8") : ""),
  };
}

/** Returns the command to offer, unless there is none or the project has been offered one before. */
export function takeOffer(home: Home, projectFolder: string): string | null {
  const offers = join(home.root, "check-offers");
  const marker = join(offers, nameFor(projectFolder));
  const command = existsSync(marker) ? null : impliedCheck(topFolderOf(projectFolder));
  if (command === null) return null;
  mkdirSync(offers, { recursive: true, mode: 0o700 });
  writeFileSync(marker, projectFolder);
  return command;
}
