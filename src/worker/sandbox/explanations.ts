/** What the model is told about the sandbox, so that it asks the user instead of looking for a way around. */
import { homedir } from "node:os";
import { accessTo, pathsWith, type Rule } from "./rules.ts";

const WRITABLE = "Only the working directory, $TMPDIR, the package caches and the project's sandboxWrite are writable";

export const SANDBOX_GUIDELINE = `Commands and file tools run in a sandbox. ${WRITABLE}, except for git's hooks and configuration and .pi. Credentials are hidden. The network is reachable only through $HTTPS_PROXY, and the user is asked about each new host. If the sandbox blocks something that you need, tell the user.`;

/** Returns null unless the rules keep commands from using the path in that way. */
export function explainPath(rules: readonly Rule[], path: string, intent: "read" | "write"): string | null {
  const access = accessTo(rules, path);
  if (access === "secret") return `The sandbox blocks ${path}, because it may hold credentials or other threads' data.`;
  if (intent === "read" || access === "writable" || access === "shared") return null;
  return access === "protected"
    ? `The sandbox blocks writing to ${path}, because git or pi would run it outside the sandbox. Ask the user to change it.`
    : `The sandbox blocks writing to ${path}. ${WRITABLE}.`;
}

/** The kernel does not report what it refused, so this goes by what a command mentions and prints. */
export function explainCommand(rules: readonly Rule[], command: string, output: string): string[] {
  const text = `${command}\n${output}`.replace(/~(?=\/)|\$HOME\b|\$\{HOME\}/g, homedir);
  const mentioned = [...text.matchAll(/\/[^\s"'`:;|&<>()]+/g)].map(([path]) => path);
  const secret = pathsWith(rules, "secret").findLast((folder) =>
    mentioned.some((path) => `${path}/`.startsWith(`${folder}/`) && accessTo(rules, path) === "secret"),
  );
  return [
    secret !== undefined && explainPath(rules, secret, "read"),
    /Read-only file system|EROFS|Device or resource busy|EBUSY/i.test(output) &&
      `The sandbox blocked a write. ${WRITABLE}, except for git's hooks and configuration and .pi.`,
    /Network is unreachable|ENETUNREACH|EAI_AGAIN|Could not resolve host|failure in name resolution/i.test(output) &&
      "The sandbox blocks direct connections and DNS. Use a client that goes through $HTTPS_PROXY.",
  ].filter((note) => typeof note === "string");
}
