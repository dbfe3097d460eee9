/** The delivery guarantee was broken. */
export class Violation extends Error {}
