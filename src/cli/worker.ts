/** `tiller worker --edge URL [DIR]` */
import { openHome } from "../host/home.ts";
import { createLog } from "../host/log.ts";
import { SetupError } from "../protocol/settings.ts";
import { joinEdge } from "./join.ts";
import { runUntilEnded } from "./lifetime.ts";
import { fileOrigins, projectFolder, readSettings } from "./settings.ts";
import { workerEnvironment, WorkerProcess } from "./worker-process.ts";

export function worker(dir: string | undefined, options: { edge: string }): Promise<void> {
  return runUntilEnded(async (defer) => {
    const settings = readSettings(process.env);
    const folder = projectFolder(dir ?? ".");
    const url = edgeOrigin(options.edge);
    const home = openHome(settings.TILLER_HOME);
    const env = workerEnvironment(process.env, [settings.DISCORD_BOT_TOKEN, settings.TILLER_JOIN_CODE]);
    const child = new WorkerProcess(env, createLog("tiller", settings.TILLER_LOG));
    defer(() => child.stop());
    const { edge, application, missing } = await joinEdge(home, url, url, settings.TILLER_JOIN_CODE);
    await child.start({
      edge,
      home: home.root,
      folder,
      logLevel: settings.TILLER_LOG,
      fileOrigins: fileOrigins(settings),
    });
    console.log(`This machine serves ${application.name}, and pi works in ${folder}.`);
    if (missing) console.log(missing);
    return { fault: child.unfit };
  });
}

function edgeOrigin(address: string): string {
  const url = URL.parse(address.includes("://") ? address : `https://${address}`);
  const isLoopback = url !== null && ["localhost", "127.0.0.1", "[::1]"].includes(url.hostname);
  if (url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback)) return url.origin;
  throw new SetupError("--edge must be an https address, or http on loopback: use the one that wrangler printed.");
}
