/**
 * The sandbox on macOS. The Seatbelt profile comes from sandbox-runtime, which knows the system services that ordinary
 * programs need. Only that module is bundled, because the whole package would add 20 MB to an install.
 */
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import type { Launch } from "./launch.ts";
import type { Policy } from "./policy.ts";
import { pathsWith } from "./rules.ts";

const DEVICES = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/dtracehelper"];

export function launchInSeatbelt({ rules, temporary }: Policy, command: readonly string[]): Launch {
  const writable = pathsWith(rules, "writable");
  const secrets = pathsWith(rules, "secret");
  const script = wrapCommandWithSandboxMacOS({
    command: `exec ${command.map((word) => `'${word.replaceAll("'", String.raw`'\''`)}'`).join(" ")}`,
    binShell: "/bin/sh",
    needsNetworkRestriction: true,
    // macOS has no network namespaces. Development servers and the proxy are on the host's own loopback interface.
    allowLocalBinding: true,
    allowUnixSockets: [temporary],
    allowPty: true,
    readConfig: {
      denyOnly: [...secrets, ...pathsWith(rules, "shared").filter((path) => !path.endsWith("/run"))],
      allowWithinDeny: [...pathsWith(rules, "readable"), ...writable],
    },
    writeConfig: {
      allowOnly: [...DEVICES, ...writable],
      // A denial overrides every permission, so the home cannot be listed: it has the worktree in it.
      denyWithinAllow: [
        ...pathsWith(rules, "protected"),
        ...secrets.filter((path) => !writable.some((folder) => folder.startsWith(`${path}/`))),
      ],
    },
  });
  return {
    program: "/bin/sh",
    args: ["-c", `exec ${script}`],
    temporary,
    hasOwnNetwork: false,
    expected: new Map(),
    guard: null,
    release: () => {},
  };
}
