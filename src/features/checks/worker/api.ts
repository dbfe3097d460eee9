/** What other features use of the project's check. */
export { type CheckStatus, describeCheck, warnOfCheck } from "./status.ts";
