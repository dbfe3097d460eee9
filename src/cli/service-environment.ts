/** Decides which of the shell's variables a service gets. It starts with an almost empty environment. */
import { realpathSync } from "node:fs";
import { delimiter, dirname, isAbsolute } from "node:path";
import { userPath } from "../host/paths.ts";
import { isSecretVariable } from "../worker/secrets/definition.ts";
import { KNOWN_KEYS } from "./settings.ts";

const words = (text: string): string[] => text.trim().split(/\s+/);

const PROXIES = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"].flatMap((name) => [name, name.toLowerCase()]);
/** These are made absolute, because a service runs in another folder. Some name a file with a login, and are no secret. */
const PATHS = words(`
  PI_CODING_AGENT_DIR TILLER_PROJECT_ROOT NODE_EXTRA_CA_CERTS SSL_CERT_FILE NIX_SSL_CERT_FILE REQUESTS_CA_BUNDLE
  SSH_AUTH_SOCK GNUPGHOME GIT_CONFIG_GLOBAL GH_CONFIG_DIR XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME
  AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS
  ANTHROPIC_IDENTITY_TOKEN_FILE`);
const OTHERS = words(`
  LANG LC_ALL TZ SHELL NO_PROXY no_proxy NODE_USE_SYSTEM_CA SSL_CERT_DIR GH_HOST GIT_SSH_COMMAND
  PI_OFFLINE PI_CACHE_RETENTION PI_EXPERIMENTAL GCLOUD_PROJECT
  NVM_DIR FNM_DIR VOLTA_HOME PNPM_HOME NODENV_ROOT PYENV_ROOT RBENV_ROOT ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
  CARGO_HOME RUSTUP_HOME GOROOT GOPATH JAVA_HOME DOTNET_ROOT ANDROID_HOME`);
const INHERITED = [...OTHERS, ...PROXIES, ...PATHS, ...KNOWN_KEYS.settings];
/** A provider's variables that are not secret say which account, region or server to use. */
const PROVIDER_SETTING = /^(AWS|AZURE_OPENAI|ANTHROPIC|GOOGLE_CLOUD)_|^CLOUDFLARE_(ACCOUNT|GATEWAY)_ID$/;
/** ssh-agent, sshd and launchd give the agent's socket a new random path at each login. */
const LOGIN_SOCKET = /\/(ssh-\w+\/agent\.\d+|com\.apple\.launchd\.\w+\/Listeners|\.ssh\/agent\/[^/]+)$/;
/** fnm and similar tools put a link on the PATH that lasts only as long as the shell, or until a reboot. */
const SHORT_LIVED = /\/fnm_multishells\/|^(\/private)?\/(run\/user|tmp|var\/folders)\//;

interface ServiceEnvironment {
  readonly kept: Readonly<Record<string, string>>;
  /** Sentences that name what the service may need and does not get, each with its fix. */
  readonly notes: readonly string[];
}

/** The service file is not private, so no secret is written into it. */
function whyLeftOut(name: string, value: string): string | null {
  if (name === "DISCORD_BOT_TOKEN") return "It uses the token that `tiller setup` saved.";
  if (name === "TILLER_JOIN_CODE" || name === "TILLER_TRANSCRIBE_KEY")
    return "Put it in tiller's settings file instead.";
  if (PROXIES.includes(name) && value.includes("@"))
    return "A proxy's password is not written into the service file: put the URL in pi's httpProxy setting.";
  if (name === "SSH_AUTH_SOCK" && LOGIN_SOCKET.test(value))
    return "Its path changes at each login. If Push over SSH fails, run this again with an agent that has a fixed path.";
  if (INHERITED.includes(name) || !isSecretVariable(name, value)) return null;
  if (/^(GH|GITHUB)_/.test(name)) return "For pull requests, run `gh auth login` in a shell that does not set it.";
  if (name.startsWith("AWS_")) return "If pi needs it, save it in an AWS profile, and set AWS_PROFILE.";
  return "If pi needs a key, save it with /login in pi.";
}

/** `node` is the program that runs the service. pi's commands find it too. */
export function serviceEnvironment(shell: NodeJS.ProcessEnv, node: string = serviceNode()): ServiceEnvironment {
  const kept: Record<string, string> = {};
  const leftOut = new Map<string, string[]>();
  for (const [name, value] of Object.entries(shell)) {
    if (!value) continue;
    if (name === "PATH") {
      kept.PATH = lastingPath(value, node);
      continue;
    }
    const reason = whyLeftOut(name, value);
    if (reason !== null) leftOut.set(reason, [...(leftOut.get(reason) ?? []), name]);
    else if (PATHS.includes(name)) kept[name] = userPath(value);
    else if (INHERITED.includes(name) || PROVIDER_SETTING.test(name)) kept[name] = value;
  }
  return {
    kept,
    notes: [...leftOut].map(([reason, names]) => `The service does not get ${names.join(", ")}. ${reason}`),
  };
}

/** Homebrew deletes a version's own folder when it upgrades, and keeps a link to the current one. */
export function serviceNode(execPath: string = process.execPath): string {
  return execPath.replace(/\/Cellar\/(node(?:@\d+)?)\/[^/]+\//, "/opt/$1/");
}

/** Other links stay as they are, because a package manager points them to each new version. */
function lastingPath(path: string, node: string): string {
  const folders = path
    .split(delimiter)
    .filter(isAbsolute)
    .flatMap((folder) => {
      try {
        return SHORT_LIVED.test(folder) ? realpathSync(folder) : folder;
      } catch {
        return [];
      }
    });
  return [...new Set([...folders, dirname(node)])].join(delimiter);
}
