/** Reads the variables that the owner has typed or pasted into a form, as an env file or a shell would have them. */
import { escapeReferences } from "../../../host/project-env.ts";

const IGNORED = /(?:\s+|#.*|```\w*)*/y;
/** A phone's keyboard turns straight quotes into curly ones. A quoted value can span lines, as a private key does. */
const ASSIGNMENT =
  /(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=[ \t]*(?:(?:["“„]((?:[^"“”\\]|\\[^])*)["”“]|['‘]([^'’]*)['’])[ \t]*(?:#.*)?|(?!["“„'‘])(.*))$/my;

/** Throws with the number of the line that cannot be read. It never quotes the line, which may be a secret. */
export function parseTypedVariables(typed: string): Record<string, string> {
  const text = typed.replace(/\r\n?/g, "\n");
  const variables = new Map<string, string>();
  for (let at = skipIgnored(text, 0); at < text.length; at = skipIgnored(text, ASSIGNMENT.lastIndex)) {
    ASSIGNMENT.lastIndex = at;
    const [, name, doubleQuoted, singleQuoted, bare = ""] = ASSIGNMENT.exec(text) ?? [];
    // A key in base64 that was pasted by itself ends in equals signs.
    const isBareKey =
      doubleQuoted === undefined && singleQuoted === undefined && /^=*$/.test(bare) && /[a-z]/.test(name ?? "");
    if (name === undefined || isBareKey)
      throw new Error(
        `Line ${text.slice(0, at).split("\n").length} is not a variable. Write one NAME=value on each line, such as NODE_ENV=test, and close any quotes.`,
      );
    if (singleQuoted !== undefined) variables.set(name, escapeReferences(singleQuoted));
    else variables.set(name, doubleQuoted === undefined ? bare.replace(/\s+#.*/, "").trim() : unescape(doubleQuoted));
  }
  return Object.fromEntries(variables);
}

function skipIgnored(text: string, from: number): number {
  IGNORED.lastIndex = from;
  IGNORED.exec(text);
  return IGNORED.lastIndex;
}

function unescape(quoted: string): string {
  return quoted.replace(/\\(["\\n])/g, (_, character: string) => (character === "n" ? "\n" : character));
}
