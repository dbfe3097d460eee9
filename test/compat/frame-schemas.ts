// Describes the structure of all that an edge and a worker send each other on their sockets.
import { join } from "node:path";
import { hubFrameSchema, machineFrameSchema, threadFrameSchema, workerFrameSchema } from "../../src/protocol/frames.ts";
import { edgeFeatures } from "../support/edge-features.ts";

/** The release, the protocol version and the schemas of the last release. */
export const RECORDED_FILE = join(import.meta.dirname, "released-frames.json");

/** A frame's schema takes any job, query or event of a feature, so each feature's contract is listed separately. */
export function collectSchemas() {
  const ofCalls = (label, table) =>
    Object.entries(table).flatMap(([name, { input, result }]) => [
      [`${label} ${name} input`, input],
      [`${label} ${name} result`, result],
    ]);
  const ofPayloads = (label, table) => Object.entries(table).map(([name, { schema }]) => [`${label} ${name}`, schema]);
  const ofContracts = edgeFeatures.all.flatMap(({ contract }) => [
    ...ofCalls("job", contract.jobs),
    ...ofCalls("query", contract.queries),
    ...ofPayloads("event", contract.events),
    ...ofPayloads("machine event", contract.machineEvents),
    ...ofPayloads("request", contract.requests),
    ...ofPayloads("question", contract.questions),
  ]);
  return {
    threadFrame: threadFrameSchema,
    workerFrame: workerFrameSchema,
    hubFrame: hubFrameSchema,
    machineFrame: machineFrameSchema,
    ...Object.fromEntries(ofContracts),
  };
}

/** Maps the path of each value to its type and limits. The order of fields and of a variant's members does not count. */
export function describeSchemas(schemas) {
  const entries = Object.entries(schemas).flatMap(([name, schema]) => describe(schema, name));
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

function describe(schema, path, wrappers = []) {
  const checks = (schema.pipe ?? []).slice(1).map(({ type, requirement }) => {
    const hasValue = requirement !== undefined && typeof requirement !== "function";
    return hasValue ? `${type}(${requirement})` : type;
  });
  const own = (...words) => [path, [...wrappers, schema.type, ...words, ...checks].join(" ")];
  const withParts = (parts) => [own(), ...parts.flatMap(([suffix, part]) => describe(part, path + suffix))];
  switch (schema.type) {
    case "optional":
    case "nullable":
    case "nullish": {
      const wrapper = schema.type + (schema.default === undefined ? "" : `(${JSON.stringify(schema.default)})`);
      return describe(schema.wrapped, path, [...wrappers, wrapper, ...checks]);
    }
    case "lazy":
      return describe(schema.getter(undefined), path, wrappers);
    case "object":
    case "loose_object":
      return withParts(Object.entries(schema.entries).map(([name, entry]) => [`.${name}`, entry]));
    case "variant":
      return withParts(membersOf(schema).map((member) => [`<${member.entries[schema.key].literal}>`, member]));
    case "union":
      return withParts(schema.options.map((option, index) => [`<${index}>`, option]));
    case "tuple":
      return withParts(schema.items.map((item, index) => [`[${index}]`, item]));
    case "array":
      return withParts([["[]", schema.item]]);
    case "record":
      return withParts([
        ["{key}", schema.key],
        ["{value}", schema.value],
      ]);
    case "literal":
      return [own(JSON.stringify(schema.literal))];
    case "picklist":
      return [own(...[...new Set(schema.options.map(String))].sort())];
    case "string":
    case "number":
    case "boolean":
    case "null":
    case "unknown":
      return [own()];
    default:
      throw new Error(`Teach frame-schemas.ts to describe the type "${schema.type}", which is used at ${path}.`);
  }
}

function membersOf(variant) {
  return variant.options.flatMap((option) => (option.type === "variant" ? membersOf(option) : [option]));
}

/** Returns the paths whose descriptions differ although the two builds have the same protocol version. */
export function findUnversionedChanges(released, current) {
  if (current.protocol > released.protocol) return [];
  const paths = new Set([...Object.keys(released.schemas), ...Object.keys(current.schemas)]);
  return [...paths].filter((path) => released.schemas[path] !== current.schemas[path]);
}
