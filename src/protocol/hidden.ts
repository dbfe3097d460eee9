/** How a thread shows the places at which the worker has hidden a secret. */

export const HIDDEN = "[hidden]";
/** In a diff, this ends each added line in which something is hidden, because a reviewer cannot read all of that line. */
export const HIDDEN_FLAG = " ⚠";

export function isFlaggedLine(line: string): boolean {
  return line.startsWith("+") && line.trimEnd().endsWith(HIDDEN_FLAG);
}
