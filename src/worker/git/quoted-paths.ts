/**
 * A file's name need not be valid UTF-8. So paths are kept as git prints them, in ASCII with C escapes where needed,
 * and are passed back to git in that form.
 */

const ESCAPES: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

export function pathBytes(quoted: string): Buffer {
  if (!quoted.startsWith('"')) return Buffer.from(quoted);
  const unescape = (_escape: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code);
  return Buffer.from(quoted.slice(1, -1).replace(/\\([0-7]{3}|.)/g, unescape), "latin1");
}

/** For people to read. */
export function displayPath(quoted: string): string {
  return pathBytes(quoted).toString();
}

export function splitLines(output: string): string[] {
  return output === "" ? [] : output.split("\n");
}

export function joinLines(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}
