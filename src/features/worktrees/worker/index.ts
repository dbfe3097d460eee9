/** The jobs by which people decide about a worktree, and what happens to one before each prompt. */
import { existsSync } from "node:fs";
import { parseHostWord } from "../../../host/project.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { defineSessionFeature, type JobHandler, type OpenSession } from "../../../worker/feature-api/session.ts";
import { requireRepository } from "../../../worker/git/thread-repository.ts";
import { findRegistryCredentials } from "../../../worker/sandbox/environment.ts";
import { Grants } from "../../../worker/sandbox/grants.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import { contract, type jobs } from "../contract.ts";
import { addFiles, addWithheldFiles, copyEnvFiles } from "./added-files.ts";
import type { PrepareCalls, WorktreeCalls } from "./calls.ts";
import { cleanUpWorktree, keptEvent } from "./clean-up.ts";
import { bringChanges } from "./local-changes.ts";
import { installInputsOf } from "./lockfiles.ts";
import { prepareWorktree } from "./prepare.ts";
import { WorktreeSetup } from "./setup.ts";
import { takePrepared } from "./take-prepared.ts";
import { listForModel, upkeepOf } from "./upkeep.ts";

/** Preparing the next worktree starts a process of pi, which must not compete with this session's first request. */
const PREPARE_DELAY_MS = 2_000;

const INSTALL_PROMPT =
  "The project's dependencies may still be installing. Commands and edits wait for that by themselves, and reading does not.";

/** The setup of each open worktree. A thread that works in the project's own folder has no entry. */
const setups = new WeakMap<Workspace, WorktreeSetup>();

function onOpen({ session, workspace, shell, ask, callSupervisor }: OpenSession): void {
  const { worktree, project } = workspace.record;
  if (!worktree) return;
  const request = { projectFolder: project.folder, shellPath: session.settingsManager.getShellPath() };
  const prepareNext = (): void => {
    if (!workspace.sandbox || worktree.isUntrusted) return;
    setTimeout(() => remoteCalls<WorktreeCalls>(callSupervisor).requestWorktree(request), PREPARE_DELAY_MS);
  };
  setups.set(workspace, new WorktreeSetup(workspace, { shell, ask, onSuccess: prepareNext }));
  if (workspace.isWorktreeNew && !worktree.setup) prepareNext();
  session.subscribe((event) => {
    if (event.type === "message_start" && event.message.role === "assistant") void upkeepOf(workspace)?.compareIfDue();
  });
}

/** Clean up: removes the worktree and its branch. The supervisor then closes the session, which has lost its folder. */
const handleCleanUp: JobHandler<(typeof jobs)["clean-up"]> = async ({ discard }, { workspace, features, inform }) => {
  const { worktree, project } = workspace.record;
  if (!worktree) throw new Error("this thread has no worktree.");
  if (!existsSync(worktree.path)) return { branch: worktree.branch, wasGone: true };
  await setups.get(workspace)?.postpone();
  await changesOf(workspace).refresh();
  const outcome = await cleanUpWorktree(workspace, {
    discard,
    isInUse: () => false,
    worktreeRecord: workspace.worktreeRecord,
    contributions: features.contributions,
  });
  if (outcome.kind === "kept") inform(keptEvent(outcome.work));
  if (outcome.kind !== "removed") {
    const [first] = outcome.kind === "kept" ? outcome.work.items : [];
    const cause =
      discard === undefined
        ? `the worktree has work that exists only there: ${first}`
        : "the worktree has changed since";
    throw new Error(`nothing was removed, because ${cause}.`);
  }
  process.chdir(project.folder);
  return { branch: worktree.branch, isBranchKept: outcome.isBranchKept };
};

/** Bring my changes: copies the uncommitted changes of the project's folder into the worktree. */
const handleBringChanges: JobHandler<(typeof jobs)["bring-changes"]> = async ({ fingerprint }, { workspace }) => {
  await changesOf(workspace).refresh();
  const brought = await bringChanges(requireRepository(workspace), fingerprint);
  if ("changed" in brought) {
    upkeepOf(workspace)?.reportLocalChanges(brought.changed);
    const cause =
      brought.changed.length > 0
        ? "other files are changed now. See the new list"
        : "the project's folder has no uncommitted changes any more";
    throw new Error(`nothing was brought, because ${cause}.`);
  }
  const { files, conflicts } = brought;
  if (files.some(installInputsOf(workspace.record.project))) workspace.worktreeRecord.setSetup("pending");
  const markers =
    conflicts.length > 0 ? ` These now have conflict markers, for you to resolve: ${listForModel(conflicts)}.` : "";
  if (files.length > 0)
    workspace.notes.push(
      `The user has brought their uncommitted changes into your clone: ${listForModel(files)}.${markers}`,
    );
  return { fileCount: files.length, conflicts: conflicts.slice(0, FILES_LISTED) };
};

/** The owner's answer to whether the project's ignored env files are copied into its worktrees. */
const handleEnvFiles: JobHandler<(typeof jobs)["env-files"]> = async ({ isAllowed }, { workspace, inform }) => {
  const repository = requireRepository(workspace);
  new Grants(workspace.home, repository.projectFolder).add("env-files", isAllowed ? "copy" : "skip");
  const fileCount = isAllowed ? await copyEnvFiles(repository, (cause) => inform({ kind: "warning", cause })) : 0;
  if (fileCount > 0) workspace.notes.push("The project's env files have been copied into your clone.");
  return { isAllowed, fileCount };
};

/** The owner passes the machine's credential for a private registry into the project's sandboxes. */
const handleRegistryCredential: JobHandler<(typeof jobs)["registry-credential"]> = async ({ host }, { workspace }) => {
  const { projectFolder } = requireRepository(workspace);
  const { sandbox } = workspace;
  if (!sandbox) throw new Error("this project now runs without a sandbox, so its commands have every credential.");
  if (!findRegistryCredentials(projectFolder).has(host))
    throw new Error(
      `the machine no longer has a credential for ${host}. Log in to that registry there, and press Run.`,
    );
  const { grants } = sandbox;
  if (!grants.list("registry").includes(host)) {
    grants.add("registry", host);
    for (const pattern of parseHostWord(host) ?? []) grants.add("host", pattern);
  }
  await sandbox.applyAllowances(true);
  workspace.worktreeRecord.setSetup("pending");
  return { host };
};

export const worktrees = defineSessionFeature(contract, {
  jobs: {
    "clean-up": handleCleanUp,
    "bring-changes": handleBringChanges,
    "env-files": handleEnvFiles,
    "registry-credential": handleRegistryCredential,
  },
  async supplyWorktree(workspace) {
    const checkOut = await takePrepared(workspace);
    // The user's changes are listed while the sandbox starts. During a full checkout, that list could become outdated.
    if (checkOut) upkeepOf(workspace)?.listChangesEarly();
    return checkOut;
  },
  onWorktreeCreated: addFiles,
  onOpen,
  systemPrompt: ({ record }) => (record.worktree ? INSTALL_PROMPT : ""),
  // Following the base can change a lockfile, and the setup may need the env files, so it comes last.
  beforePrompt: [
    ({ session, workspace }) =>
      session.isStreaming || setups.get(workspace)?.isRunning ? undefined : upkeepOf(workspace)?.beforeRun(),
    ({ workspace }) => addWithheldFiles(workspace),
    ({ workspace }) => setups.get(workspace)?.start(),
  ],
  async whenFolderReady({ workspace }, user) {
    await Promise.all([addWithheldFiles(workspace), upkeepOf(workspace)?.compareIfDue()]);
    if (!user.signal?.aborted) await setups.get(workspace)?.waitFor(user);
  },
  onUnused: async ({ workspace }) => setups.get(workspace)?.postpone(),
  calls: (context): PrepareCalls => ({ prepareWorktree: (request) => prepareWorktree(context, request) }),
});
