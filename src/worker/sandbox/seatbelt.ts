/**
 * The sandbox on macOS. The Seatbelt profile comes from sandbox-runtime, which knows the system services that ordinary
 * programs need. Only that module is bundled, because the whole package would add 20 MB to an install.
 */
import { dirname } from "node:path";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import type {
  FsReadRestrictionConfig,
  FsWriteRestrictionConfig,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-schemas.js";
import { ancestorsOf, inspect, isWithin, isWithinAny } from "../../host/paths.ts";
import { quoteForShell } from "../../host/shell.ts";
import type { Launch } from "./mounts.ts";
import { type Access, accessTo, pathsWith, type Policy, type Rule } from "./policy.ts";
import { SandboxError } from "./spec.ts";

const DEVICES = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/dtracehelper"];

/** Programs read the resolver's settings here. The sockets in this folder stay closed, like all that are not listed. */
const SYSTEM_RUN_FOLDER = "/private/var/run";

export function launchInSeatbelt(policy: Policy, command: readonly string[]): Launch {
  const { rules, temporary, privateHome, gitSocketFolder } = policy;
  const script = wrapCommandWithSandboxMacOS({
    command: `exec ${command.map(quoteForShell).join(" ")}`,
    binShell: "/bin/sh",
    needsNetworkRestriction: true,
    // macOS has no network namespaces. Development servers and the proxy are on the host's own loopback interface.
    allowLocalBinding: true,
    allowUnixSockets: [temporary, privateHome, gitSocketFolder],
    // Go checks TLS certificates through trustd, and file watchers get their events from FSEvents.
    allowMachLookup: ["com.apple.trustd", "com.apple.trustd.agent", "com.apple.FSEvents"],
    allowPty: true,
    readConfig: readConfigFor(rules.filter(({ path }) => path !== SYSTEM_RUN_FOLDER)),
    writeConfig: writeConfigFor(rules),
  });
  return {
    program: "/bin/sh",
    args: ["-c", `exec ${script}`],
    temporary,
    home: privateHome,
    hasOwnNetwork: false,
    expected: new Map(),
    guard: null,
    release: () => {},
  };
}

function isHidden(access: Access): boolean {
  return access === "shared" || access === "secret";
}

/** The paths at which `holds` becomes true: it is true of their own rule, and false of the folder around them. */
function pathsThatBecome(rules: readonly Rule[], holds: (access: Access) => boolean): string[] {
  const starts = rules.filter(({ path, access }) => holds(access) && !holds(accessTo(rules, dirname(path))));
  return starts.map(({ path }) => path);
}

/**
 * The library denies the hidden paths, allows the visible ones, and then denies again what is hidden inside those. It
 * lets programs read the metadata of every folder, which they need to resolve a path through a hidden one.
 */
function readConfigFor(rules: readonly Rule[]): FsReadRestrictionConfig {
  const hidden = pathsThatBecome(rules, isHidden);
  const visible = pathsThatBecome(rules, (access) => !isHidden(access));
  // That second denial keeps the visible paths inside it only if it is a pattern, so `/a/home` is given as `/a/hom[e]`.
  // A path that has a pattern's characters cannot be given so, and all that is in it stays hidden.
  const patterned = hidden.filter(
    (folder) =>
      isWithinAny(folder, visible) && visible.some((path) => isWithin(path, folder)) && !/[*?[\]]/.test(folder),
  );
  // A rule for a symbolic link opens only the link, because Seatbelt checks its target under the target's own path.
  const links = [...new Set(visible.flatMap(ancestorsOf))].filter(
    (path) => isHidden(accessTo(rules, path)) && inspect(path)?.isSymbolicLink(),
  );
  return {
    denyOnly: patterned.map((folder) => folder.replace(/\w(?=\W*$)/, "[$&]")),
    literalDenyOnly: hidden.filter((path) => !patterned.includes(path)),
    literalAllowWithinDeny: [...visible, ...links],
  };
}

function writeConfigFor(rules: readonly Rule[]): FsWriteRestrictionConfig {
  const writable = pathsWith(rules, "writable");
  const denied = pathsThatBecome(rules, (access) => access !== "writable");
  // In the library's profile, a denial of writes overrides every permission inside it.
  for (const folder of denied) {
    const inner = writable.find((path) => isWithin(path, folder));
    if (inner === undefined) continue;
    throw new SandboxError(
      `macOS cannot keep ${folder} read-only, because commands may write both to the folder around it and to ${inner}. Move it, or list narrower folders in sandboxWrite.`,
    );
  }
  return {
    allowOnly: DEVICES,
    literalAllowOnly: writable,
    denyWithinAllow: [],
    literalDenyWithinAllow: denied,
    // Despite its name, this option allows nothing. It leaves out the library's own denials, of `.git/config`, `.vscode`
    // and others at any depth under the working directory, which would break git and installs in a thread's folder.
    allowByDefault: true,
  };
}
