/** Decides which of the shell's variables a service gets. It starts with an almost empty environment. */
import { userPath } from "../host/user-paths.ts";
import { KNOWN_KEYS } from "./settings.ts";

const SECRETS = ["DISCORD_BOT_TOKEN", "TILLER_JOIN_CODE", "TILLER_TRANSCRIBE_KEY"];
const PROXIES = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"].flatMap((name) => [name, name.toLowerCase()]);
/** These are made absolute, because a service runs in another folder. */
const PATHS = ["PI_CODING_AGENT_DIR", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSH_AUTH_SOCK", "TILLER_PROJECT_ROOT"];
const OTHERS = ["PATH", "LANG", "PI_OFFLINE", "NO_PROXY", "no_proxy", "NODE_USE_SYSTEM_CA", "SSL_CERT_DIR"];
const INHERITED = [...OTHERS, ...PROXIES, ...PATHS, ...KNOWN_KEYS.settings.filter((key) => !SECRETS.includes(key))];
/** ssh-agent, sshd and launchd give the agent's socket a new random path at each login. */
const LOGIN_SOCKET = /\/(ssh-\w+\/agent\.\d+|com\.apple\.launchd\.\w+\/Listeners|\.ssh\/agent\/[^/]+)$/;

export interface ServiceEnvironment {
  readonly kept: Readonly<Record<string, string>>;
  /** Sentences that name what the service may need and does not get, each with its fix. */
  readonly notes: readonly string[];
}

function whyLeftOut(name: string, value: string): string | null {
  if (name.endsWith("_API_KEY")) return "If pi needs a key, save it with /login in pi.";
  if (name === "TILLER_TRANSCRIBE_KEY") return "Put it in tiller's settings file instead.";
  if (PROXIES.includes(name) && value.includes("@"))
    return "A proxy's password is not written into the service file: put the URL in pi's httpProxy setting.";
  if (name === "SSH_AUTH_SOCK" && LOGIN_SOCKET.test(value))
    return "Its path changes at each login. If Push over SSH fails, run this again with an agent that has a fixed path.";
  return null;
}

export function serviceEnvironment(shell: NodeJS.ProcessEnv): ServiceEnvironment {
  const kept: Record<string, string> = {};
  const leftOut = new Map<string, string[]>();
  for (const [name, value] of Object.entries(shell)) {
    if (!value) continue;
    const reason = whyLeftOut(name, value);
    if (reason !== null) leftOut.set(reason, [...(leftOut.get(reason) ?? []), name]);
    else if (INHERITED.includes(name)) kept[name] = PATHS.includes(name) ? userPath(value) : value;
  }
  return {
    kept,
    notes: [...leftOut].map(([reason, names]) => `The service does not get ${names.join(", ")}. ${reason}`),
  };
}
