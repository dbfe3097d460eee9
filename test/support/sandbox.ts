import { findSandboxProblem } from "../../src/worker/sandbox/open.ts";

/** With TILLER_TEST_SANDBOX=required, a test fails where it would be skipped for something that the machine lacks. */
export const IS_SANDBOX_REQUIRED = process.env.TILLER_TEST_SANDBOX === "required";

const problem = await findSandboxProblem();
if (problem && IS_SANDBOX_REQUIRED) throw new Error(`The sandbox cannot start: ${problem}`);

/** The options of a test that needs the real sandbox: bubblewrap on Linux, or Seatbelt on macOS. */
export const NEEDS_SANDBOX = { skip: problem ? `The sandbox cannot start: ${problem}` : false };

/** For the environment of a `tiller`. It keeps the default, except where that would make messages wait for the owner. */
export const SANDBOX_IF_USABLE = problem ? { TILLER_SANDBOX: "off" } : {};

/** The options of a test of what only the Linux sandbox has: mounts, and its own /tmp, loopback and process list. */
export const NEEDS_BUBBLEWRAP = process.platform === "linux" ? NEEDS_SANDBOX : { skip: "This needs bubblewrap." };
