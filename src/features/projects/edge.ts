export { projects } from "./edge/index.ts";
