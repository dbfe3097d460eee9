/** Passes the queries of `/ps` to the thread's session process. A thread without one has no background processes. */
import { stripVTControlCharacters } from "node:util";
import { defineSupervisorFeature, type Supervisor } from "../../../worker/feature-api/supervisor.ts";
import { redactUnfinished } from "../../../worker/secrets/redact.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import { contract, type ProcessList, type ThreadProcess } from "../contract.ts";
import type { ProcessCalls } from "./index.ts";

export const processes = defineSupervisorFeature(contract, {
  queries: {
    processes: (_input, supervisor, threadId) => list(callsOf(supervisor, threadId)),
    async "stop-process"({ processId }, supervisor, threadId) {
      await callsOf(supervisor, threadId)?.stopProcess(processId);
      return list(callsOf(supervisor, threadId));
    },
  },
});

function callsOf({ sessionOf }: Supervisor, threadId: string): ProcessCalls | null {
  const call = sessionOf(threadId);
  return call && remoteCalls<ProcessCalls>(call);
}

async function list(calls: ProcessCalls | null): Promise<ProcessList> {
  const found = (await calls?.listProcesses()) ?? { processes: [], total: 0 };
  // A process may be in the middle of printing a secret, and escape codes can interrupt one.
  const prepare = (each: ThreadProcess): ThreadProcess => ({
    ...each,
    output: redactUnfinished(stripVTControlCharacters(each.output)).trimEnd(),
  });
  return { ...found, processes: found.processes.map(prepare) };
}
