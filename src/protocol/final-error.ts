/** A job's failure that would be the same each time, such as "nothing to commit". Its receipt does not offer Run. */
export class FinalError extends Error {}
