/** A project's `env`: which variables it may set, and how a value refers to one of the worker's variables. */

export type Variables = Readonly<Record<string, string>>;

/** tiller's own credentials, which the worker is started without. */
export const OWN_CREDENTIALS: readonly string[] = ["DISCORD_BOT_TOKEN", "TILLER_JOIN_CODE", "TILLER_TRANSCRIBE_KEY"];

/** With these, tiller would lose track of a command's processes, or git would work on another repository. */
const RESERVED_NAME =
  /^TILLER_|^BASH_ENV$|^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_\w+|CONFIG\w*)$/;

/**
 * `${NAME}` counts anywhere. `$NAME` counts only as a whole word, or as a whole part of a path or an address, so that
 * a dollar sign inside a password stays what it is. A second dollar sign before either makes it plain text.
 */
const REFERENCE = /\$?\$\{([A-Za-z_]\w*)\}|(?<=^|[\s:])\$?\$([A-Za-z_]\w*)(?=$|[\s:/@])/g;

/** The names of the worker's variables that the value refers to. */
export function referencesIn(value: string): string[] {
  return [...value.matchAll(REFERENCE)].flatMap(([all, braced, bare = ""]) =>
    all.startsWith("$$") ? [] : (braced ?? bare),
  );
}

/** A reference to a variable that `env` lacks becomes empty. */
export function expandReferences(value: string, env: NodeJS.ProcessEnv): string {
  return value.replace(REFERENCE, (all, braced?: string, bare: string = "") =>
    all.startsWith("$$") ? all.slice(1) : (findVariable(env, braced ?? bare) ?? ""),
  );
}

/** Returns the value with which a variable gets exactly this text. */
export function escapeReferences(text: string): string {
  return text.replace(REFERENCE, (all) => (all.startsWith("$$") ? all : `$${all}`));
}

function findVariable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return Object.hasOwn(env, name) ? env[name] : undefined;
}

/** Returns the cause and the fix if `env` may not have this variable. It never quotes the value, which may be a secret. */
export function findVariableProblem(name: string, value: string): string | null {
  if (!/^[A-Za-z_]\w{0,99}$/.test(name) || name === "__proto__")
    return "a variable's name has only letters, digits and underscores, and starts with no digit, such as DATABASE_URL";
  if (RESERVED_NAME.test(name)) return `${name} is reserved for tiller's own use. Leave it out`;
  if (value.includes("\0")) return `the value of ${name} has a null character, which no variable can hold. Remove that`;
  const credential = referencesIn(value).find((each) => OWN_CREDENTIALS.includes(each));
  return credential === undefined
    ? null
    : `${credential} is tiller's own credential, and is never passed on. Give ${name} a value of its own`;
}

/** Returns the cause and the fix if the value refers to a variable that the worker lacks. */
export function describeMissingReference(name: string, value: string, env: NodeJS.ProcessEnv): string | null {
  const missing = referencesIn(value).find((each) => findVariable(env, each) === undefined);
  if (missing === undefined) return null;
  // Any other word may be a password that starts with a dollar sign.
  const isSafeToShow = /^[A-Z_]+\d{0,2}(_[A-Z\d]+)*$/.test(missing);
  const reference = isSafeToShow ? `$${missing}` : "a variable";
  return `${name} is not set, because the project's env takes it from ${reference}, which the worker does not have. Give it a value with /project settings, or export that variable and restart tiller. For a service, run tiller service install again.${isSafeToShow ? "" : " Write $$ for a dollar sign."}`;
}
