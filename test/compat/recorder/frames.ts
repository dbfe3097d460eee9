// Records this checkout's frames as those of the last release: npm run record:frames
import { readFileSync, writeFileSync } from "node:fs";
import { PROTOCOL_VERSION } from "../../../src/protocol/frames.ts";
import { RELEASE } from "../../../src/protocol/version.ts";
import { collectSchemas, describeSchemas, findUnversionedChanges, RECORDED_FILE } from "../frame-schemas.ts";

const current = { release: RELEASE, protocol: PROTOCOL_VERSION, schemas: describeSchemas(collectSchemas()) };
const changes = findUnversionedChanges(JSON.parse(readFileSync(RECORDED_FILE, "utf8")), current);
if (changes.length > 0) throw new Error(`Raise PROTOCOL_VERSION first. These have changed:\n${changes.join("\n")}`);
writeFileSync(RECORDED_FILE, `${JSON.stringify(current, null, 2)}\n`);
