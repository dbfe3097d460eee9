/** What other features use to commit and push a thread's work. */
export { commitWork } from "./commit.ts";
export { push } from "./push.ts";
