/** Asks a helper process for pi's default model. */
import type { Log } from "../../host/log.ts";
import { SetupError } from "../../protocol/settings.ts";
import { describeError } from "../../protocol/text.ts";
import type { MachineConfig } from "../session/ipc.ts";
import { callHelper } from "./helper.ts";
import type { Launcher } from "./launcher.ts";
import { redact } from "../secrets/redact.ts";

export const UNKNOWN_MODEL = "pi's default model";

/**
 * Resolves with the model's name, or null if pi has none that it can use. It rejects only if pi cannot be loaded. After
 * any other failure the result is `assumed`: one project's broken extension must not keep the others from being served.
 */
export async function findModel(
  launcher: Launcher,
  machine: MachineConfig,
  assumed: string | null,
  log: Log,
): Promise<string | null> {
  try {
    return await callHelper(launcher, machine, (helper) => helper.defaultModel());
  } catch (error) {
    if (error instanceof SetupError) throw error;
    if (!launcher.isClosed) log.warn(redact(`pi's default model could not be found. ${describeError(error)}`));
    return assumed;
  }
}
