/** The delivery guarantee was broken. */
export class Violation extends Error {}

export function ensure(holds, what) {
  if (!holds) throw new Violation(what());
}
