// Runs `tiller start` of a release that gives threads linked git worktrees, leaves work in them, and saves the home
// together with the projects' repositories as fixtures/COMMIT-worktrees:
//   node scripts/with-node.js test/compat/recorder/worktrees.ts COMMIT
import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../../support/basics.ts";
import { startHarness } from "../../support/harness.ts";
import { connectLaptop } from "../../support/laptop.ts";
import { spawnTiller } from "../../support/program.ts";
import { makeRepo, writeFiles } from "../../support/repo.ts";
import { hashOfPath } from "../recording.ts";
import { extractRelease } from "../release.ts";
import { readBranches, readWorktreeState } from "../worktree-state.ts";
import { dumpEdge, saveFixture, toLines } from "./save.ts";

const FILES = { ".gitignore": ".env\nout/\n", "a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n" };
const PROJECTS = { app: {}, parent: {}, boxed: { sandbox: true } };
const GIT_CONFIG = `[user]\nname = test\nemail = test@example.invalid\n[protocol "file"]\nallow = always\n`;
/**
 * The edge is saved as rows. Locks, logs and a sandbox's mount points belong to one run on one machine, and git's sample
 * hooks are large and never run.
 */
const SKIPPED = /o'home\/(edge|running|logs|sandboxes\/\d+\/|[^/]*\.lock)|\.sample$/;

const commitFile = (name, text) => `echo ${text} > ${name} && git add ${name} && git commit -qm "Write ${text}"`;

/** For each thread, its project and the command that pi runs in each turn. */
const THREADS = {
  unmerged: ["app", commitFile("a.txt", "one"), commitFile("new.txt", "two")],
  staged: [
    "app",
    // No commit and no working file has the staged content of a.txt. Nor has a snapshot, as it lasts less than a turn.
    "echo only in the index > a.txt && git add a.txt && echo edited again > a.txt && echo unstaged > b.txt",
    "git mv c.txt moved.txt && echo intended > intended.txt && git add -N intended.txt",
    "mkdir notes out && echo untracked > notes/todo.txt && echo KEY=1 > .env && echo built > out/app.js",
  ],
  undoable: ["app", "echo kept > kept.txt", "echo changed > a.txt && echo added > added.txt && rm b.txt kept.txt"],
  merging: ["app", commitFile("a.txt", "ours"), "! git merge other"],
  switched: [
    "app",
    commitFile("a.txt", "before"),
    `git switch -qc feature main && ${commitFile("b.txt", "after")} && echo uncommitted > c.txt`,
  ],
  submodule: ["parent", `cd lib && ${commitFile("new.txt", "unpushed")} && echo uncommitted > lib.txt`],
  sandboxed: [
    "boxed",
    commitFile("a.txt", "inside"),
    "echo staged > b.txt && git add b.txt && echo untracked > new.txt && echo KEY=2 > .env",
  ],
  forked: ["app", commitFile("a.txt", "shared"), "echo uncommitted > b.txt && echo untracked > new.txt"],
};

const [commit] = process.argv.slice(2);
if (!commit) throw new Error("Name the commit to record.");
const release = extractRelease(commit);
const harness = await startHarness({ withHooks: false });
const { root, home, discord } = harness;
const startedAt = Date.now();
makeProjects();
const port = await freePort();
const env = { ...harness.env, TILLER_HOME: home, TILLER_PORT: String(port) };
const program = spawnTiller(["start"], env, { command: release.command });

try {
  const edgeUrl = await connectLaptop(harness, program, port);
  const drivers = {};
  const threads = {};
  for (const [name, [project, ...commands]] of Object.entries(THREADS)) {
    const thread = (drivers[name] = await harness.general.open(`hello ${name}`, { project, worktree: true }));
    await thread.waitForIdle(/^Read: hello/);
    const folder = join(home, "worktrees", thread.id);
    let filesBeforeLastTurn;
    for (const command of commands) {
      filesBeforeLastTurn = (await readWorktreeState(folder)).files;
      assert.match(await thread.ask(`$ ${command} && echo succeeded`), /succeeded\s*$/);
    }
    const state = await readWorktreeState(folder);
    threads[name] = { id: thread.id, project: join(root, project), folder, state, filesBeforeLastTurn };
  }

  // The worker saves the fork, but Discord is down when the edge tries to open its thread.
  const refused = Promise.withResolvers();
  discord.intercept = ({ method, path }, serve) => {
    if (method !== "POST" || !path.startsWith(`/channels/${harness.general.id}/`)) return serve();
    refused.resolve();
    return Response.json({ message: "Service Unavailable", code: 0 }, { status: 503 });
  };
  await drivers.forked.command("fork", { prompt: "in the fork" });
  await refused.promise;
  assert.equal(await program.ctrlC(), 0);

  const projects = Object.keys(PROJECTS).map((name) => join(root, name));
  const branches = {};
  for (const folder of projects) branches[folder] = await readBranches(folder);
  const entries = [".gitconfig", "lib", ...Object.keys(PROJECTS), "o'home"].flatMap(entriesAt);
  // The home names some files after the hash of a path, which is another one wherever the fixture is restored.
  const hashed = [...projects, ...Object.values(threads).map(({ folder }) => folder)];
  const files = {
    "recording.json": JSON.stringify({ commit, startedAt, endedAt: Date.now(), threads, branches }),
    ...dumpEdge(harness).files,
    "files.jsonl": hashed.reduce(
      (text, path) => text.replaceAll(hashOfPath(path), `{{hash ${path}}}`),
      toLines(entries),
    ),
  };
  await saveFixture(`${commit}-worktrees`, files, harness, edgeUrl);
} finally {
  if (!program.hasEnded) await program.ctrlC();
  await harness.dispose();
  release.remove();
}

function makeProjects() {
  writeFiles(root, { ".gitconfig": GIT_CONFIG });
  writeFiles(harness.agentDir, { "SYSTEM.md": "You are a test." });
  const [app, parent] = Object.keys(PROJECTS).map((name) => makeRepo(join(root, name), FILES));
  app.git("switch", "-qc", "other");
  app.commit({ "a.txt": "theirs\n", "clean.txt": "merges cleanly\n" }, "Write theirs");
  app.git("switch", "-q", "main");
  makeRepo(join(root, "lib"), { "lib.txt": "lib\n" });
  // The address is relative, because a placeholder cannot stand in a git object.
  parent.git("-c", `include.path=${join(root, ".gitconfig")}`, "submodule", "add", "-q", "../lib", "lib");
  parent.git("commit", "-qm", "Add lib");

  discord.world.botToken = "stand-in.token-of-the-recording";
  const settings = {
    DISCORD_BOT_TOKEN: discord.world.botToken,
    DISCORD_API_URL: discord.url,
    TILLER_DISCORD_RATE: discord.buckets.limits.global.calls,
    TILLER_MACHINE_NAME: "laptop",
    projects: Object.entries(PROJECTS).map(([name, more]) => ({ path: join(root, name), ...more })),
  };
  writeFiles(home, { "settings.json": JSON.stringify(settings) });
}

/** Lists a file, or all that a folder holds. A folder has an entry of its own only if it is empty. */
function entriesAt(name) {
  if (SKIPPED.test(name)) return [];
  const path = join(root, name);
  const stats = lstatSync(path);
  if (stats.isDirectory()) {
    const entries = readdirSync(path).flatMap((inner) => entriesAt(join(name, inner)));
    return entries.length > 0 ? entries : [{ path }];
  }
  assert.ok(stats.isFile(), `${path} cannot be recorded`);
  const bytes = readFileSync(path);
  const content =
    isUtf8(bytes) && !bytes.includes(0) ? { text: bytes.toString() } : { base64: bytes.toString("base64") };
  return [{ path, mode: (stats.mode & 0o777).toString(8), ...content }];
}
