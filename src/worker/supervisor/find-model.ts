/** Asks a helper process for pi's default model when the worker starts. */
import type { Log } from "../../host/log.ts";
import { SetupError } from "../../protocol/settings.ts";
import { describeError } from "../../protocol/text.ts";
import type { MachineConfig } from "../session/ipc.ts";
import { callHelper } from "./helper.ts";
import type { Launcher } from "./launcher.ts";
import { redact } from "./secrets.ts";

const UNKNOWN_MODEL = "pi's default model";

/** Finds the first agent folder in which pi has a usable model, and that model's name. */
export async function findModel(
  launcher: Launcher,
  configFor: (agentDir: string) => MachineConfig,
  fallbackAgentDir: string | undefined,
  log: Log,
): Promise<{ machine: MachineConfig; model: string | null }> {
  async function tryFolder(agentDir: string | null): Promise<{ machine: MachineConfig; model: string | null }> {
    let machine: MachineConfig | undefined;
    const configure = (own: string): MachineConfig => (machine = configFor(agentDir ?? own));
    const [found] = await Promise.allSettled([callHelper(launcher, configure, (helper) => helper.defaultModel())]);
    if (machine)
      return {
        machine,
        model: found.status === "fulfilled" ? found.value : assumeModel(found.reason, log, UNKNOWN_MODEL),
      };
    const cause = found.status === "rejected" ? describeError(found.reason) : "";
    throw new SetupError(`pi could not be loaded: install pi-tiller again. ${cause}`);
  }
  const own = await tryFolder(null);
  return own.model === null && fallbackAgentDir ? tryFolder(fallbackAgentDir) : own;
}

/** One project's broken extension must not keep the other projects from being served. */
export function assumeModel(error: unknown, log: Log, assumed: string | null): string | null {
  log.warn(redact(`pi's default model could not be found. ${describeError(error)}`));
  return assumed;
}
