/** Changes a project's settings. */
import { readRecord } from "../../../host/workspace-records.ts";
import type { Supervisor } from "../../../worker/feature-api/supervisor.ts";

/** What a thread's session process calls in the supervisor. */
export interface SettingsCalls {
  saveProjectCheck(command: string): Promise<void>;
}

export function settingsCalls({ machine, changeProjects }: Supervisor, threadId: string): SettingsCalls {
  return {
    async saveProjectCheck(text): Promise<void> {
      const folder = readRecord(machine.home, threadId)?.project.folder ?? "";
      await changeProjects({ kind: "set", folder, key: "check", text });
    },
  };
}
