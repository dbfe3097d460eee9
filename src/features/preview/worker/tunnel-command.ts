/** How each kind of tunnel is started, and how its address is read from what it prints. */
import { findProgram, isWithinAny, realPath, splitSearchPath } from "../../../host/paths.ts";
import { HOST_PATH } from "../../../worker/git/run.ts";
import type { MachineConfig } from "../../../worker/session/ipc.ts";
import { KNOWN_TUNNELS, type KnownTunnel } from "../contract.ts";

export type Machine = Pick<MachineConfig, "home" | "projects">;

export interface TunnelCommand {
  /** For `sh -c`. */
  readonly script: string;
  /** The line that says that the address works. Without one, it works as soon as it is printed. */
  readonly ready?: RegExp;
}

const COMMANDS: Readonly<Record<KnownTunnel, TunnelCommand>> = {
  cloudflared: {
    // The ingress rules in a user's own configuration file would take precedence over `--url`.
    script: "exec cloudflared tunnel --no-autoupdate --config /dev/null --url http://127.0.0.1:{port}",
    ready: /\bregistered\b/i,
  },
  // Each preview gets an HTTPS port of its own, which makes it an origin of its own and leaves port 443 to the user.
  tailscale: { script: "exec tailscale serve --https={port} {port}" },
};

/** `setting` is the value of `TILLER_TUNNEL`, and `port` that of the proxy. */
export function tunnelCommand(setting: string, port: number): TunnelCommand {
  const known = KNOWN_TUNNELS.find((name) => name === setting);
  const command = known ? COMMANDS[known] : { script: setting };
  return { ...command, script: command.script.replaceAll("{port}", String(port)) };
}

/**
 * Returns the first URL in the line that has no path and is not the proxy's own. Tunnels also print links to their terms
 * and manuals, and the address that they forward to.
 */
export function findOrigin(line: string, proxyPort: number): string | null {
  const urls = (line.match(/https?:\/\/[^\s"'<>|,()]+/g) ?? []).flatMap(
    (text) => URL.parse(text.replace(/\.$/, "")) ?? [],
  );
  const isProxy = ({ hostname, port }: URL): boolean =>
    ["localhost", "127.0.0.1"].includes(hostname) && Number(port) === proxyPort;
  return urls.find((url) => url.href === `${url.origin}/` && !isProxy(url))?.origin ?? null;
}

/** The folders of the PATH in which no sandboxed command can have put a program. A tunnel runs outside the sandbox. */
export function trustedPath({ home, projects }: Machine): string[] {
  const writable = projects.flatMap(({ folder, sandbox }) => (sandbox ? [folder, ...sandbox.write] : []));
  const unsafe = [home.root, ...writable].map(realPath);
  return splitSearchPath(HOST_PATH).filter((folder) => !isWithinAny(realPath(folder), unsafe));
}

export function installedTunnels(machine: Machine): KnownTunnel[] {
  const folders = trustedPath(machine);
  return KNOWN_TUNNELS.filter((name) => findProgram([name], folders) !== null);
}
