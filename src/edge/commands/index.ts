export { commandDefinitions as definitions } from "../cli.ts";
