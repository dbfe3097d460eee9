import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { defaultModel } from "./services.ts";

export function usersDefaultModel(folder: string): Promise<string | null> {
  return defaultModel(folder, getAgentDir());
}
