/** The features that add to the `tiller` program. Each is a function that is given the program. */
export { liveCheck } from "./live-check/cli/index.ts";
export { send } from "./send/cli/index.ts";
