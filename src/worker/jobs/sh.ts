/** `/sh`: runs a command with no model call. pi adds it to the history, and waits for the end of a run to do so. */
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { TEXT_SHOWN } from "../../protocol/jobs.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { OUTPUT_KEPT } from "../pi/shell.ts";

export const handle: JobHandler<"sh"> = async ({ command }, context) => {
  const { session, workspace, shell, signal, showOutput, uploadFile } = context;
  const problem = workspace.findProblem();
  if (problem !== null) throw new Error(problem);
  // pi's own abort would end every such command, so each gets the signal of its own job.
  const operations: BashOperations = {
    async exec(full, cwd, options) {
      const result = await shell.exec(full, cwd, { ...options, signal });
      if (signal.aborted) options.onData(Buffer.from("\n[Stopped by the user]\n"));
      return result;
    },
  };
  let recent = "";
  const onChunk = (chunk: string): void => showOutput((recent = (recent + chunk).slice(-OUTPUT_KEPT)));
  const {
    output,
    exitCode = null,
    truncated,
  } = await workspace.changes.trackOtherWriter(() => session.executeBash(command, onChunk, { operations }));
  await workspace.upkeep?.publish();
  const all = truncated ? `[Only the end of the output is kept]\n${output}` : output;
  const upload = output.length > TEXT_SHOWN ? await uploadFile("output.txt", all) : null;
  return { exitCode, output: output.trimEnd(), upload };
};
