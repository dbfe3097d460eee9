/** Runs one call in a disposable process, for work that needs pi and the user's extensions but belongs to no session. */
import { SetupError } from "../../protocol/settings.ts";
import type { MachineConfig, SessionCalls } from "../session/ipc.ts";
import type { Launcher } from "./launcher.ts";
import type { SessionProcess } from "./session-process.ts";

const TIMEOUT_MS = 30_000;
const LOAD_ATTEMPTS = 3;

/** If `signal` is given, it replaces the default time limit. */
export async function callHelper<T>(
  launcher: Launcher,
  machine: MachineConfig,
  call: (calls: SessionCalls) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const helper = await takeLoaded(launcher);
  const limit = signal ?? AbortSignal.timeout(TIMEOUT_MS);
  const kill = (): void => helper.kill("did not answer in time");
  limit.addEventListener("abort", kill);
  try {
    limit.throwIfAborted();
    helper.assign(machine, null);
    return await call(helper.calls);
  } finally {
    limit.removeEventListener("abort", kill);
    helper.end();
  }
}

/** One process can be killed while it loads, as when memory is short. That must not keep the worker from starting. */
async function takeLoaded(launcher: Launcher): Promise<SessionProcess> {
  for (let attempt = 1; ; attempt++) {
    const helper = await new Promise<SessionProcess>((resolve) => launcher.take(resolve));
    if (await helper.loaded) return helper;
    if (attempt === LOAD_ATTEMPTS)
      throw new SetupError(`pi could not be loaded: install pi-tiller again. ${await helper.ended}`);
  }
}
