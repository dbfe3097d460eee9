/** Works out the variables that a project's `env` gives to commands, and which of them are secrets. */
import { describeMissingReference, expandReferences, referencesIn, type Variables } from "../../host/project-env.ts";
import type { Project } from "../../host/project.ts";
import { isSecretVariable, secretsIn } from "./definition.ts";
import { registerValues } from "./known.ts";

interface Resolved {
  readonly variables: Variables;
  /** The cause and the fix for each variable that is left out. */
  readonly problems: readonly string[];
}

/** `env` is judged like an env file, in which a generated value is a secret under any name. */
export function isSecretSetting(name: string, value: string): boolean {
  return isSecretVariable(name, value) || secretsIn(name, value, true).length > 0;
}

export function resolveVariables(settings: Variables | undefined, worker: NodeJS.ProcessEnv): Resolved {
  const variables: Record<string, string> = {};
  const problems: string[] = [];
  for (const [name, written] of Object.entries(settings ?? {})) {
    const problem = describeMissingReference(name, written, worker);
    if (problem === null) variables[name] = expandReferences(written, worker);
    else problems.push(problem);
  }
  return { variables, problems };
}

/** Has the secret values of these projects' `env` hidden from now on. */
export function registerProjectSecrets(projects: readonly Project[], worker: NodeJS.ProcessEnv): void {
  const variables = projects.flatMap(({ env }) => Object.entries(resolveVariables(env, worker).variables));
  const sources = projects.flatMap(({ env = {} }) => Object.values(env).flatMap(referencesIn));
  const named = [...variables, ...sources.map((name) => [name, String(worker[name] ?? "")] as const)];
  registerValues(
    named.flatMap(([name, value]) => secretsIn(name, value, true)),
    "machine",
  );
}

let provider = (): Variables => ({});

/** For a process that serves one thread. In any other, commands get no variables of a project's. */
export function provideCommandVariables(provide: () => Variables): void {
  provider = provide;
}

/**
 * What a command or a git hook of this process's thread gets from the project's `env`, as that is now. They are never
 * put in the process's own environment, where pi would take a project's API key for its own.
 */
export function commandVariables(): Variables {
  return provider();
}

/** Adds the project's variables to a command's environment. The project's PATH goes in front of the usual one. */
export function withCommandVariables(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { PATH, ...others } = commandVariables();
  const folders = new Set([PATH, env.PATH].flatMap((path) => path?.split(":") ?? []));
  return { ...env, ...others, ...(PATH && { PATH: [...folders].join(":") }) };
}
