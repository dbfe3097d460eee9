/** The programs that stay visible in a sandbox, although the folder that has them is hidden. */
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { PACKAGE_ROOT } from "../../host/package-files.ts";
import { entriesOf, inspect, isWithin, realPath, splitSearchPath } from "../../host/paths.ts";
import { HOST_PATH } from "../git/program.ts";

/** Relative to the user's home folder. A version manager's shims lead into these, and read these files for the version. */
const IN_HOME = `
  .nvm .fnm .volta .nodenv .pyenv .rbenv .rvm .goenv .jenv .asdf .rustup .sdkman .ghcup .opam .nix-profile sdk
  .local/lib .local/pipx .local/share/pipx .local/share/fnm .local/share/mise .local/share/uv/python .local/share/uv/tools
  .local/share/pypoetry .local/state/nix .cache/ms-playwright Library/Python Library/Caches/ms-playwright
  .tool-versions .nvmrc .node-version .python-version .ruby-version`
  .trim()
  .split(/\s+/);

/** Each of these variables moves a toolchain to another place, or names certificates. */
const VARIABLES = `
  NVM_DIR FNM_DIR VOLTA_HOME NODENV_ROOT PYENV_ROOT RBENV_ROOT ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR RUSTUP_HOME GOROOT JAVA_HOME
  DOTNET_ROOT ANDROID_HOME CONDA_PREFIX VIRTUAL_ENV UV_PYTHON_INSTALL_DIR PLAYWRIGHT_BROWSERS_PATH
  NODE_EXTRA_CA_CERTS SSL_CERT_FILE REQUESTS_CA_BUNDLE`
  .trim()
  .split(/\s+/);

/** The folder above a `bin` is an installation if it has one of these. `~/dotfiles` or `~/.cargo` has none. */
const INSTALLATION_PARTS = ["lib", "libexec", "versions", "installs", "pkg/tool", "pyvenv.cfg"];

/** `isHidden` takes a real path. */
export function toolchainPaths(isHidden: (path: string) => boolean): string[] {
  const folders = splitSearchPath(HOST_PATH);
  // The system's own folders have thousands of programs, which never lead into a home.
  const links = folders
    .filter((folder) => isHidden(realPath(folder)) || folder === "/usr/local/bin")
    .flatMap((folder) =>
      entriesOf(folder).flatMap((entry) => (entry.isSymbolicLink() ? join(folder, entry.name) : [])),
    );
  const piPackage = fileURLToPath(import.meta.resolve("@earendil-works/pi-coding-agent"));
  return [
    ...IN_HOME.map((name) => join(homedir(), name)),
    ...VARIABLES.flatMap((name) => process.env[name] || []),
    ...folders.flatMap((folder) =>
      [folder, installationAbove(folder) ?? [], installationAbove(realPath(folder)) ?? []].flat(),
    ),
    ...[process.execPath, piPackage, ...links].flatMap(pathsOfProgram),
    // A clone of tiller may be a project itself, with files that are not part of the program.
    ...["dist", "scripts", "node_modules", "package.json"].map((name) => join(PACKAGE_ROOT, name)),
  ].filter((path) => path.startsWith("/") && !isWithin(realPath(homedir()), realPath(path)));
}

/** What a program needs in order to run: the installation that it is part of, or else only its own file. */
export function pathsOfProgram(program: string): string[] {
  const real = realPath(program);
  if (!inspect(real)?.isFile()) return [];
  const packages = /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
  const own = installationAbove(dirname(program));
  return [...(own ? [own] : []), packages ?? installationAbove(dirname(real)) ?? real];
}

function installationAbove(folder: string): string | null {
  const parent = dirname(folder);
  const isGeneral = isWithin(join(homedir(), ".local"), parent) || isWithin(realPath(homedir()), parent);
  if (isGeneral || !/^(bin|sbin|shims|condabin)$/.test(basename(folder))) return null;
  const has = (name: string): boolean => inspect(join(parent, name)) !== null;
  // A checkout with a `lib` is more likely a project or the user's dotfiles. The version managers that are checkouts have
  // a `libexec`, or are listed by name.
  return INSTALLATION_PARTS.some(has) && (!has(".git") || has("libexec") || has("Cellar")) ? parent : null;
}
