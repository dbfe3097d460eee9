/** What other features use to start a thread from another one. */
export { forkedFrom, writeFork } from "./copies.ts";
