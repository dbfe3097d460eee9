import { findSandboxProblem } from "../../src/worker/sandbox/probe.ts";

const problem = process.platform === "linux" ? await findSandboxProblem() : "these tests are written for Linux.";
if (problem && process.env.TILLER_TEST_SANDBOX === "required") throw new Error(`The sandbox cannot start: ${problem}`);

/** The options of a test that needs the real bubblewrap. */
export const NEEDS_SANDBOX = { skip: problem ? `The sandbox cannot start: ${problem}` : false };
