/** Work that tiller starts by itself, and that changes files, waits while a thread is planning. */
export { findMergeRefusal, isPlanning } from "./state.ts";
