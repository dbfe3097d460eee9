import { rmSync } from "node:fs";
import { after } from "node:test";
import { startModel } from "../../src/playground/model.ts";
import { makeScratch, echoScript } from "./basics.ts";

/** Real pi in the test's own process, with a scripted model and none of this machine's logins. */
export async function usePi() {
  const scratch = makeScratch();
  // NODE_TEST_CONTEXT tells this process to report to the test runner.
  for (const name of Object.keys(process.env)) if (name !== "NODE_TEST_CONTEXT") delete process.env[name];
  for (const [name, value] of Object.entries(scratch.env)) if (value !== undefined) process.env[name] = value;
  const context = { ...scratch, script: echoScript, requests: [] };
  const model = await startModel((request) => {
    context.requests.push(request);
    return context.script(request);
  });
  model.configure(scratch.agentDir);
  after(async () => {
    await model.stop();
    rmSync(scratch.root, { recursive: true, force: true });
  });
  return context;
}
