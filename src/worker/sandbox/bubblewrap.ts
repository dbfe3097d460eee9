/** The sandbox on Linux. */
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import type { Home } from "../../host/home.ts";
import { findProgram, identityOf } from "../../host/paths.ts";
import { clearMountPoints, type Launch, MountGuard, planMounts, visibleSockets } from "./mounts.ts";
import { holdPlaceholders } from "./placeholders.ts";
import type { Policy } from "./policy.ts";
import { SandboxError } from "./spec.ts";

const ISOLATION = [
  ..."--unshare-all --unshare-user --cap-drop ALL --new-session --die-with-parent".split(" "),
  // From a mount namespace of its own, a command could rename a protected file.
  "--disable-userns",
];

/** Each setting, the value at which it blocks bubblewrap, and the fix. */
const KERNEL_SETTINGS = [
  ["kernel.unprivileged_userns_clone", "0", "run `sudo sysctl kernel.unprivileged_userns_clone=1`"],
  ["user.max_user_namespaces", "0", "run `sudo sysctl user.max_user_namespaces=15000`"],
  [
    "kernel.apparmor_restrict_unprivileged_userns",
    "1",
    "give /usr/bin/bwrap an AppArmor profile that allows `userns`, as tiller's docs/reference/sandbox.md shows",
  ],
] as const;

export function launchInBubblewrap(home: Home, policy: Policy, command: readonly string[]): Launch {
  const program = findProgram(["bwrap"], policy.trustedPath);
  if (program === null)
    throw new SandboxError("bubblewrap is not installed. Install it, for example with `sudo apt install bubblewrap`.");
  const release = holdPlaceholders(home, policy.protections);
  clearMountPoints(policy);
  const sockets = visibleSockets(policy);
  const { args, bound, guarded } = planMounts(policy, sockets);
  return {
    program,
    args: [...ISOLATION, ...args, "--chdir", "/", "--", ...command],
    temporary: "/tmp",
    home: homedir(),
    hasOwnNetwork: true,
    expected: new Map(bound.map((path) => [path, identityOf(path)])),
    guard: new MountGuard(policy, guarded, sockets),
    release,
  };
}

/** `output` is what bubblewrap printed before it failed. */
export function explainFailure(output: string, readSetting: (name: string) => string | null = readSysctl): string {
  if (/Unknown option|--disable-userns/.test(output))
    return "bubblewrap is too old, or is installed setuid. Install version 0.8 or newer, without setuid.";
  const said = `It said: ${output.trim().slice(-300) || "nothing"}`;
  if (!/namespace|uid map|RTM_NEWADDR|mount proc|Operation not permitted/.test(output))
    return `its process ended. Run \`tiller doctor\` on the machine. ${said}`;
  const blocking = KERNEL_SETTINGS.find(([name, value]) => readSetting(name) === value);
  return blocking
    ? `the kernel setting ${blocking[0]} is ${blocking[1]}, which blocks bubblewrap: ${blocking[2]}. ${said}`
    : `the system does not let bubblewrap create namespaces. In a container, allow user namespaces and an unmasked /proc. ${said}`;
}

function readSysctl(name: string): string | null {
  try {
    return readFileSync(`/proc/sys/${name.replace(".", "/")}`, "utf8").trim();
  } catch {
    return null;
  }
}
