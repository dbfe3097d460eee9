// What `tiller start` does, put together from the release's own modules, so that the recorder can wrap the edge and
// drop the worker's frames. A release that has moved one of these modules needs its path changed here.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { startRelay } from "../relay.ts";
import { FRIEND } from "./unfinished-work.ts";

const MODULES = [
  "cli/edge-bundle",
  "cli/join",
  "cli/local-edge",
  "cli/projects",
  "cli/settings",
  "cli/settings-file",
  "cli/worker-process",
  "host/home",
  "host/log",
];

export async function startLaptop(harness, release) {
  const load = (name) => import(pathToFileURL(join(release.root, "src", `${name}.ts`)).href);
  const released = Object.assign({}, ...(await Promise.all(MODULES.map(load))));
  const { discord } = harness;
  const home = released.openHome(harness.home);
  discord.world.botToken = "stand-in.token-of-the-recording";
  released.saveSettings(home.settings, {
    DISCORD_BOT_TOKEN: discord.world.botToken,
    DISCORD_API_URL: discord.url,
    TILLER_ALLOW_USERS: [FRIEND.id],
    TILLER_DISCORD_RATE: discord.buckets.limits.global.calls,
    TILLER_MACHINE_NAME: "laptop",
  });
  for (const project of harness.laptop) released.appendSetting(home.settings, "projects", project);

  const code = released.newSecret();
  const settings = { ...released.readSettings({ TILLER_HOME: home.root }), TILLER_JOIN_CODE: code };
  const projects = released.projectsOf(settings, []);
  const log = released.createLog("recorder", "silent");
  const bundle = await released.buildEdge(join(release.root, "test/compat/recorder/edge-entry.ts"));
  const edge = await released.startLocalEdge({ settings, home, port: 0, log, bundle });
  let commands;
  discord.intercept = ({ method, path, body }, serve) => {
    if (method === "PUT" && path.endsWith("/commands")) commands = body;
    return serve();
  };
  const joined = await released.joinEdge(home, edge.url, "local", { ...released.profileOf(settings, projects), code });
  discord.client.endpoint = `${edge.url}/interactions`;
  const network = await startRelay(edge.url, () => {});
  const worker = new released.WorkerProcess(harness.env, log);

  return {
    edgeUrl: edge.url,
    commands,
    network,
    startWorker: () =>
      worker.start({
        edge: { ...joined.edge, url: network.url },
        home: home.root,
        projects,
        logLevel: "silent",
        fileOrigins: released.fileOrigins(settings),
      }),
    joinMachine(name, pairing) {
      const profile = { name, projects: [`${name}-project`], users: [discord.world.owner.id], code: pairing };
      return released.joinEdge(released.openHome(join(harness.root, name)), edge.url, edge.url, profile);
    },
    killWorker: () => process.kill(worker.pid, "SIGKILL"),
    stopEdge: () => edge.stop(),
    stop: () => Promise.all([worker.stop(), network.stop(), edge.stop().catch(() => {})]),
  };
}
