/** Message ids are decimal strings that grow with time. They are too long for a JavaScript number. */

export function compareIds(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : Number(a > b));
}

export function laterId(a: string, b: string): string {
  return compareIds(a, b) > 0 ? a : b;
}
