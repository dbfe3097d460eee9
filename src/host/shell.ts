/** Makes any text one word of a POSIX shell's command. git reads each setting in `GIT_CONFIG_PARAMETERS` the same way. */
export function quoteForShell(word: string): string {
  return `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
