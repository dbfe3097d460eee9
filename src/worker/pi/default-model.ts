import { defaultModel } from "./services.ts";
import { sdk } from "./sdk.ts";

/**
 * The name of the model that a new session in `folder` gets from the user's own pi set-up, or null if there is none.
 */
export function userDefaultModel(folder: string): Promise<string | null> {
  return defaultModel(folder, sdk.getAgentDir());
}
