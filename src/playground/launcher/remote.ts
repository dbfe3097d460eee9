/** Gives the sample a remote on the stand-in for GitHub, with a CI check and a reviewer. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Defer } from "../../cli/lifecycle.ts";
import { startGitHub } from "../github/server.ts";
import { startBots } from "../sample/bots.ts";
import { addRemote } from "../sample/project.ts";
import { SAMPLE_REPOSITORY } from "../view.ts";

/**
 * The worker inherits this process's environment, so afterwards its git and gh reach the stand-in and no real remote.
 * Never call this if the worker is to serve a folder of the user's. Returns false if the sample is not a repository.
 */
export async function hostSample(sample: string, folder: string, defer: Defer): Promise<boolean> {
  if (!existsSync(join(sample, ".git"))) return false;
  const github = await startGitHub(folder);
  defer(() => github.close());
  await addRemote(sample, await github.addRepository(SAMPLE_REPOSITORY, sample));
  defer(startBots(github));
  Object.assign(process.env, github.env);
  return true;
}
