/** The machine's credentials for private package registries. One enters a sandbox only after the owner has passed it in. */
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { inspect, realPath } from "../../host/paths.ts";
import { toolSettingsFiles } from "./hidden-paths.ts";

/** All that the machine has for one registry. */
export interface RegistryCredential {
  readonly npmrc: string[];
  readonly netrc: string[];
  /** The names of variables, and the paths of settings files, that have the registry's address with its password. */
  readonly variables: string[];
  readonly files: string[];
}

const REFUSAL = /\b(E?40[13]|Unauthorized|Forbidden|ENEEDAUTH|YN0041)\b|authentication (required|failed)/i;
const URL_WITH_USER = /(?<=https?:\/\/)[^/\s@]+@([\w.:-]+)/g;

function readText(file: string): string {
  return inspect(realPath(file))?.isFile() ? readFileSync(file, "utf8") : "";
}

export function readUserNpmrc(): string {
  return readText(process.env.NPM_CONFIG_USERCONFIG ?? join(homedir(), ".npmrc"));
}

/** By host, with its port if it has one. `projectFolder` is the user's, whose `.npmrc` may name a variable for a token. */
export function findRegistryCredentials(projectFolder: string): Map<string, RegistryCredential> {
  const found = new Map<string, RegistryCredential>();
  const of = (host: string): RegistryCredential => {
    if (!found.has(host)) found.set(host, { npmrc: [], netrc: [], variables: [], files: [] });
    return found.get(host) as RegistryCredential;
  };
  for (const [text, isUsers] of [
    [readUserNpmrc(), true] as const,
    [readText(join(projectFolder, ".npmrc")), false] as const,
  ]) {
    for (const [line, host = ""] of text.matchAll(/^\s*\/\/([\w.:-]+)\/\S*:(?:_\w+|username)\s*=.*$/gm)) {
      const variables = [...line.matchAll(/\$\{(\w+)\??\}/g)].flatMap(([, name = ""]) =>
        process.env[name] ? name : [],
      );
      if (isUsers) of(host).npmrc.push(line.trim());
      if (variables.length > 0) of(host).variables.push(...variables);
    }
  }
  for (const entry of readText(process.env.NETRC ?? join(homedir(), ".netrc")).split(/(?=\b(?:machine|default)\s)/)) {
    const host = /^machine\s+([\w.-]+)/.exec(entry)?.[1];
    if (host) of(host).netrc.push(entry.trim());
  }
  for (const [name, value = ""] of Object.entries(process.env).filter(([each]) => /INDEX|REGISTRY|GOPROXY/i.test(each)))
    for (const [, host = ""] of value.matchAll(URL_WITH_USER)) of(host).variables.push(name);
  for (const file of toolSettingsFiles())
    for (const [, host = ""] of readText(file).matchAll(URL_WITH_USER)) of(host).files.push(file);
  return found;
}

/** `output` is that of a failed install. npm does not always name the registry, so the hosts that it contacted count too. */
export function findRefusingRegistry(
  projectFolder: string,
  output: string,
  contacted: readonly string[],
): string | null {
  if (!REFUSAL.test(output)) return null;
  const hosts = [...findRegistryCredentials(projectFolder).keys()];
  const wasContacted = (host: string): boolean =>
    contacted.some((each) => each === host || each.startsWith(`${host}:`));
  return hosts.find((host) => output.includes(host)) ?? hosts.find(wasContacted) ?? null;
}
