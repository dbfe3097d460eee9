/**
 * The entry point of a process that runs pi's grep or find tool once, in a sandbox. It reads the tool's input as JSON,
 * and prints the result as JSON in base64, so that no character can be split between two chunks of output.
 */
import { json } from "node:stream/consumers";
import { describeError } from "../protocol/text.ts";
import { sdk } from "./pi/sdk.ts";

const create = process.argv[2] === "grep" ? sdk.createGrepTool : sdk.createFindTool;
const input = (await json(process.stdin)) as { pattern: string };
const result = await create(process.cwd())
  .execute("", input)
  .then(
    ({ content }) => ({ text: content.map((block) => ("text" in block ? block.text : "")).join(""), isError: false }),
    (error: unknown) => ({ text: describeError(error), isError: true }),
  );
process.stdout.write(Buffer.from(JSON.stringify(result)).toString("base64"));
