/** Work that one of Keep it green's fixes has started uses its budget too. */
export { chargeKeepGreen } from "./keep-green.ts";
