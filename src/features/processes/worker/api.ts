/** What other features use of a thread's background processes. */
export { type Listener, listenersOf } from "./listeners.ts";
