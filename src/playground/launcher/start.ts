/** `tiller start` without a token: runs the real edge, worker and pi against a stand-in for Discord. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { loadEdge } from "../../cli/edge-bundle.ts";
import type { Defer, Running } from "../../cli/lifecycle.ts";
import { startLocalStack } from "../../cli/local-stack.ts";
import { listFolders, projectsOf } from "../../cli/projects.ts";
import type { Settings } from "../../cli/settings.ts";
import { type Home, secretFilesOf } from "../../host/home.ts";
import { entryPoint } from "../../host/package-files.ts";
import { piFolder } from "../../host/paths.ts";
import type { Project } from "../../host/project.ts";
import { Grants } from "../../worker/sandbox/grants.ts";
import { registerValues } from "../../worker/secrets/known.ts";
import { redact } from "../../worker/secrets/redact.ts";
import { ProjectSecrets, registerSecretFiles } from "../../worker/secrets/sources.ts";
import { type Discord, startDiscord } from "../discord/server.ts";
import { HookSender } from "../hook-sender.ts";
import { startLoginProvider } from "../login/server.ts";
import { startModel } from "../model.ts";
import { servePage } from "../page-server.ts";
import { addReleaseCommand, writeSample } from "../sample/project.ts";
import { installScript, sampleScript } from "../sample/script.ts";
import { startCollector } from "../timeline/collector.ts";
import { Timeline } from "../timeline/timeline.ts";
import type { PlaygroundInfo } from "../view.ts";
import { hostSample } from "./remote.ts";
import { createScratch } from "./scratch.ts";
import { Switches } from "./switches.ts";

const PULL_REQUEST_POLL_MS = 1_000;
const SAMPLE_CHECK = "node --test";

export async function startPlayground(settings: Settings, dirs: readonly string[], defer: Defer): Promise<Running> {
  const isSample = dirs.length === 0;
  const { scratch, home } = createScratch(isSample);
  const projectRoot = join(scratch, "projects");
  mkdirSync(projectRoot);
  const [first, ...others] = projectsOf(settings, isSample ? [await writeSample(projectRoot)] : dirs);
  const projects = [isSample ? { check: SAMPLE_CHECK, ...first } : first, ...others] as const;
  // Without the sandbox the owner would be asked about this install, but the sample has no dependencies and no scripts for it.
  if (isSample) new Grants(home, projects[0].folder).add("install", "npm ci");
  const hasRemote = isSample && (await hostSample(projects[0].folder, join(scratch, "github"), defer));
  // The real GitHub, which the user's own folders may be on, is polled at the usual rate.
  const polling = hasRemote ? { pullRequestPollMs: PULL_REQUEST_POLL_MS } : {};

  const fallbackAgentDir = join(scratch, "agent");
  const timeline = new Timeline(createRedactor(home, projects, fallbackAgentDir));
  const [discord, model, collector] = await Promise.all([
    startDiscord(),
    startModel(sampleScript(isSample)),
    startCollector(timeline),
  ]);
  defer(() => Promise.all([discord.stop(), model.stop(), collector.stop()]));
  installScript(model, fallbackAgentDir);
  const loginProvider = await startLoginProvider(model.url);
  defer(() => loginProvider.stop());
  loginProvider.install(fallbackAgentDir);
  if (isSample) await addReleaseCommand(fallbackAgentDir);

  // This edge is the real one with each Thread wrapped, so that it reports to the collector. See scripts/bundles.js.
  const bundle = { ...(await loadEdge("playground/edge.js")), bindings: { PLAYGROUND_COLLECTOR_URL: collector.url } };
  const plugin = pathToFileURL(entryPoint("playground/probe")).href;
  const stack = await startLocalStack(
    { ...standInSettings(settings, discord, home.root), TILLER_PROJECT_ROOT: projectRoot },
    { projects, bundle, workerConfig: { fallbackAgentDir, plugin, ...polling } },
    defer,
  );
  const switches = new Switches(stack, discord.gateway, timeline);
  defer(() => switches.release());
  await discord.gateway.connected();

  const hooks = new HookSender(discord.world, stack.edge.url);
  const isScripted = stack.workerInfo.usesFallback;
  const info = (): PlaygroundInfo => ({
    isScripted,
    isSample,
    hasRemote,
    hasHook: hooks.findHook(),
    projects: stack.served.current.map(({ name }) => name),
  });
  const page = await servePage({
    discord,
    timeline,
    info,
    press: (which) => switches.press(which),
    deliver: () => hooks.deliver(),
  });
  defer(() => page.stop());
  const modelNote = isScripted ? "a scripted model, since pi has none set up" : "your own pi model";
  console.log(
    [
      settings.DISCORD_BOT_TOKEN
        ? "This is the playground."
        : "No bot token is set, so this is the playground. For a real bot, run `tiller setup`.",
      `pi works in ${listFolders(projects)}, with ${modelNote}.`,
      `Open ${page.url}`,
    ].join("\n"),
  );
  return { fatalError: Promise.race([stack.fatalError, switches.fatalError]) };
}

/** Overrides every setting that names a real bot or real users, because the stand-in has its own bot and user. */
function standInSettings(settings: Settings, discord: Discord, home: string): Settings {
  return {
    ...settings,
    DISCORD_BOT_TOKEN: discord.world.botToken,
    DISCORD_API_URL: discord.url,
    DISCORD_APPLICATION_ID: undefined,
    DISCORD_PUBLIC_KEY: undefined,
    TILLER_ALLOW_USERS: [],
    TILLER_ALLOW_ROLES: [],
    TILLER_MACHINE_USERS: [],
    TILLER_GATEWAY: "on",
    TILLER_HOME: home,
    // Any free port will do, and the configured one may be in use by the real bot.
    TILLER_PORT: 0,
  };
}

// Hides secrets in the timeline, which keeps a message's text even after its author has deleted the message.

/** The result knows the secrets of the projects and of pi's logins, as they are at each call. */
function createRedactor(home: Home, projects: readonly Project[], fallbackAgentDir: string): (text: string) => string {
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
