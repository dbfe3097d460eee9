/** `tiller worker [--edge URL --code CODE] [DIR…]` */
import { writeFileAtomic } from "../host/atomic-file.ts";
import { openHome } from "../host/home.ts";
import { NO_MODEL, SetupError } from "../protocol/settings.ts";
import { EdgeUnavailableError, type Joined, joinEdge, profileOf, VersionMismatchError } from "./join.ts";
import { runUntilStopped } from "./lifecycle.ts";
import { openLog, recordInLog } from "./log.ts";
import { listFolders, projectsOf, projectsProblem, saveProjects } from "./projects.ts";
import { useProxy } from "./proxy.ts";
import { retry } from "./retry.ts";
import { ServedProjects } from "./served-projects.ts";
import { withServiceVariables } from "./service-variables.ts";
import { saveSettings } from "./settings-file.ts";
import { edgeOrigin, readSettings } from "./settings.ts";
import { workerConfigOf, workerEnvironment, WorkerProcess } from "./worker-process.ts";

export function worker(dirs: readonly string[], options: { edge?: string; code?: string }): Promise<void> {
  return runUntilStopped(async (defer) => {
    const settings = readSettings(process.env);
    const projects = projectsOf(settings, dirs);
    const address = options.edge ?? settings.TILLER_EDGE_URL;
    if (address === undefined)
      throw new SetupError("This machine has no edge yet: run the line that `tiller deploy` or /machine pair gives.");
    const url = edgeOrigin(address);
    const code = options.code ?? settings.TILLER_JOIN_CODE;
    const home = openHome(settings.TILLER_HOME);
    const log = openLog("tiller", settings, [code]);
    const served = new ServedProjects({
      settings,
      initial: projects,
      log,
      announce: (current) => joinEdge(home, url, url, profileOf(settings, current)),
    });
    await useProxy();
    const child = new WorkerProcess(
      workerEnvironment(withServiceVariables(settings, process.env), [settings.DISCORD_BOT_TOKEN, code]),
      log,
    );
    defer(() => child.stop());
    const join = (): Promise<Joined> => joinEdge(home, url, url, { ...profileOf(settings, served.current), code });
    // A newly typed address may be wrong, so it is tried only once. A saved address has worked before, so it is
    // retried: at boot the network may not be up yet.
    const isKnown = options.edge === undefined || url === settings.TILLER_EDGE_URL;
    const joining = retry(join, {
      on: isKnown ? [VersionMismatchError, EdgeUnavailableError] : [VersionMismatchError],
      onRetry: ({ message }) => log.warn(`${message} Trying again.`),
    }).then((joined) => {
      if (!isKnown) saveSettings(home.settings, { TILLER_EDGE_URL: url });
      writeFileAtomic(home.joined, url);
      return joined;
    });
    // The worker starts meanwhile, so that `tiller status` finds it while it waits for the edge.
    const { hasModel } = await child.start(
      { ...workerConfigOf(settings, code), edge: joining.then(({ edge }) => edge), projects: served.current },
      served,
    );
    const { application, missing } = await joining;
    if (code && dirs.length > 0 && settings.projects.length === 0)
      saveProjects(
        settings,
        projects.map(({ folder }) => folder),
      );
    const lines = [
      `This machine serves ${application.name}, and pi works in ${listFolders(served.current)}.`,
      dirs.length === 0 && projectsProblem(settings),
      served.note,
      !hasModel && NO_MODEL,
      missing,
    ];
    console.log(lines.filter(Boolean).join("\n"));
    for (const line of lines) if (line) recordInLog("info", line);
    return { fatalError: child.fatalError, drain: () => child.drain(settings.TILLER_DRAIN_SECONDS) };
  });
}
