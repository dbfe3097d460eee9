import { projectsProblem, projectsOf } from "./projects.ts";
import type { Settings } from "./settings.ts";

/** Returns the name of the model that a new thread would use, or null if pi has none. This loads pi, which is slow. */
export async function defaultModelName(settings: Settings): Promise<string | null> {
  const { userDefaultModel } = await import("../worker/pi/default-model.ts");
  return userDefaultModel(projectsOf(settings, projectsProblem(settings) ? ["."] : [])[0].folder);
}
