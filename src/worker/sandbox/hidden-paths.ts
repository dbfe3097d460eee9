/**
 * What a sandboxed command cannot read, and the programs that stay visible nevertheless. The user's home folder is
 * hidden whole. The credential stores are listed as well, because they can be inside a folder that is made visible, as
 * those of Cargo are.
 */
import { readFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { secretFilesOf } from "../../host/home.ts";
import { PACKAGE_ROOT } from "../../host/package-files.ts";
import { entriesOf, inspect, isWithin, realPath, splitSearchPath } from "../../host/paths.ts";
import { findGitLayout } from "../git/layout.ts";
import { HOST_PATH } from "../git/run.ts";
import { hasCredential } from "../secrets/definition.ts";
import { filesFolder, type SandboxSpec } from "./spec.ts";

/** Relative to the user's home folder. */
const CREDENTIAL_STORES = `
  .ssh .gnupg .netrc .git-credentials .git-credential-cache .password-store .pki .pgpass .my.cnf .vault-token .Xauthority
  .aws .azure .kube .docker .oci .boto .s3cfg .terraform.d .terraformrc .pulumi/credentials.json .wrangler .fly .1password
  .npmrc .yarnrc .yarnrc.yml .bunfig.toml .pypirc .gem/credentials .cargo/credentials .cargo/credentials.toml
  .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties .composer/auth.json .nuget/NuGet .hex/hex.config
  .cache/huggingface/token .cache/huggingface/stored_tokens .cache/git/credential
  .bundle/config .pub-cache/credentials.json .ivy2/.credentials .sbt/.credentials .local/share/gem/credentials
  .local/share/keyrings .local/share/kwalletd .local/share/uv/credentials .local/share/com.vercel.cli
  .tiller .pi .claude .claude.json .codex .gemini .mozilla .thunderbird
  .bash_history .zsh_history .psql_history .mysql_history .python_history .node_repl_history .local/share/fish
  Library/Keychains Library/Cookies Library/LaunchAgents Library/Preferences/.wrangler Library/Safari`
  .trim()
  .split(/\s+/)
  .concat(["Google/Chrome", "Firefox", "com.vercel.cli"].map((name) => `Library/Application Support/${name}`));

/** Relative to XDG_CONFIG_HOME. */
const CONFIG_STORES = `
  gh hub glab-cli git/credentials github-copilot gcloud doctl rclone op sops .wrangler netlify configstore containers/auth.json
  helm pnpm/rc composer/auth.json pypoetry/auth.toml systemd google-chrome chromium BraveSoftware discord Slack
  dart/pub-credentials.json dart/pub-tokens.json NuGet`
  .trim()
  .split(/\s+/);

/** Relative to the user's home folder. These name a package index or a version, and are visible unless they have a password. */
const TOOL_SETTINGS = `
  .pip/pip.conf .config/pip/pip.conf .config/uv/uv.toml .condarc .cargo/config.toml .cargo/config .config/go/env .gemrc
  .config/mise/config.toml`
  .trim()
  .split(/\s+/);

/** Each of these variables moves a credential store to another place. */
const STORE_VARIABLES = `
  AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR CLOUDSDK_CONFIG DOCKER_CONFIG
  GH_CONFIG_DIR GNUPGHOME GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG NETRC NPM_CONFIG_USERCONFIG PASSWORD_STORE_DIR PGPASSFILE
  PI_CODING_AGENT_SESSION_DIR XAUTHORITY`
  .trim()
  .split(/\s+/);

/** The parts of pi's folder, and of a project's `.pi`, that hold skills, or programs that a skill or a search runs. */
const PI_RESOURCES = ["skills", "prompts", "extensions", "bin", "git", "npm"];

/** NixOS keeps its programs in /run. */
const SYSTEM_PROGRAMS = ["/run/current-system", "/run/booted-system", "/run/opengl-driver"];

export function secretPaths({ home, agentDir }: SandboxSpec): string[] {
  const { env } = process;
  const configFolders = [join(homedir(), ".config"), env.XDG_CONFIG_HOME ?? ""];
  const paths = [
    home.root,
    agentDir,
    ...secretFilesOf(home, agentDir),
    ...CREDENTIAL_STORES.map((name) => join(homedir(), name)),
    ...configFolders.flatMap((folder) => CONFIG_STORES.map((name) => join(folder, name))),
    ...toolSettingsFiles().filter(hasPassword),
    ...STORE_VARIABLES.flatMap((name) => env[name]?.split(":") ?? []),
    join(env.CARGO_HOME ?? "", "credentials.toml"),
    // These matter when the worker runs as root.
    ...["shadow", "gshadow", "ssh", "ssl/private"].map((name) => join("/etc", name)),
  ];
  const real = paths.filter((path) => path.startsWith("/")).map(realPath);
  return [...new Set(real)].filter((path) => !isWithin(path, "/dev"));
}

export function toolSettingsFiles(): string[] {
  return TOOL_SETTINGS.map((name) => join(homedir(), name));
}

function hasPassword(file: string): boolean {
  try {
    const text = readFileSync(file, "utf8");
    return hasCredential(text) || /:\/\/[^/\s]*@|passw|token|secret|\/t\/|^\[env\]/im.test(text);
  } catch {
    return false;
  }
}

/** The folders in which other programs keep their sockets and temporary files. */
export function sharedFolders(): string[] {
  const paths = ["/tmp", "/var/tmp", "/run", "/var/run", tmpdir(), process.env.XDG_RUNTIME_DIR ?? "/run"];
  return [...new Set(paths.map(realPath))].filter((path) => path !== realPath(homedir()) && !isWithin(path, "/dev"));
}

/** The user's home folder, with the parts of it that the XDG variables have moved elsewhere. */
export function userFolders(): string[] {
  const moved = ["CONFIG", "DATA", "STATE", "CACHE"].flatMap((name) => process.env[`XDG_${name}_HOME`] || []);
  return [homedir(), ...moved].filter((path) => path.startsWith("/")).map(realPath);
}

/**
 * The folders of all projects, with their repositories. A worktree's own project is among them, because it has the user's
 * uncommitted and ignored files. A sandbox for one of the user's folders sees all of that folder's repository.
 */
export function projectFolders({ projects = [], projectFolder, root }: SandboxSpec, ownTree: string | null): string[] {
  const folders = [projectFolder, ...projects.map(({ folder }) => folder)].flatMap((folder) => {
    const layout = findGitLayout(folder);
    return layout ? [layout.root, layout.commonDir] : [folder];
  });
  return folders.map(realPath).filter((folder) => !isWithin(folder, ownTree ?? root));
}

/** What pi tells the model to read, and what the system needs, although it may be in a folder that is hidden. */
export function resourcePaths(spec: SandboxSpec): string[] {
  const project = realPath(spec.projectFolder);
  const inProject = [...PI_RESOURCES.map((name) => join(project, ".pi", name)), join(project, ".agents", "skills")];
  return [
    realPath(filesFolder(spec)),
    ...PI_RESOURCES.map((name) => join(realPath(spec.agentDir), name)),
    // A command in the project's own folder could have put a link there.
    ...inProject.filter((path) => realPath(path) === path),
    join(homedir(), ".agents", "skills"),
    ...toolSettingsFiles().filter((file) => !hasPassword(file)),
    ...SYSTEM_PROGRAMS,
  ];
}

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

/**
 * The programs that stay visible in a sandbox, although the folder that has them is hidden. `isHidden` takes a real
 * path.
 */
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
