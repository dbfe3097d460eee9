/** Hides secrets in the timeline, which keeps a message's text even after its author has deleted the message. */
import { type Home, secretFilesOf } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import { piFolder } from "../../host/user-paths.ts";
import { registerValues } from "../../worker/secrets/known.ts";
import { ProjectSecrets } from "../../worker/secrets/project-secrets.ts";
import { redact } from "../../worker/secrets/redact.ts";
import { registerSecretFiles } from "../../worker/secrets/sources.ts";

/** The result knows the secrets of the projects and of pi's logins, as they are at each call. */
export function createRedactor(
  home: Home,
  projects: readonly Project[],
  fallbackAgentDir: string,
): (text: string) => string {
  const files = [piFolder(), fallbackAgentDir].flatMap((agentDir) => secretFilesOf(home, agentDir));
  const sources = projects.map(
    (project) => new ProjectSecrets({ project, folder: project.folder, worktree: null }, home.root),
  );
  return (text) => {
    registerSecretFiles(files);
    for (const source of sources) registerValues(source.read(false), "project");
    return redact(text);
  };
}
