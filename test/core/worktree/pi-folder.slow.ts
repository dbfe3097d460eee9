// pi works in the worktree, and loads the project's `.pi` from the project's folder. Nothing that a command wrote runs outside.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { ROOT } from "../../support/program.ts";
import { writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { run, useDefaultProjects } from "../../support/projects.ts";

const GUARD = `module.exports = (pi) => {
  pi.on("tool_call", ({ input }) => input.command?.includes("forbidden") ? { block: true, reason: "The guard says no" } : undefined);
  pi.registerCommand("checkpoint", { handler: async (_, { ui }) => {
    const { stdout } = await pi.exec("git", ["rev-parse", "--show-toplevel"]);
    await pi.exec("git", ["commit", "--allow-empty", "-m", "Checkpoint"]);
    require("child_process").execSync("git status", { cwd: "/", input: "", stdio: "ignore", shell: "/bin/sh", env: { ...process.env, GIT_DIR: stdout.trim() + "/.git", GIT_WORK_TREE: stdout.trim() } });
    ui.notify("Checkpoint in " + stdout.trim().split("/").at(-1));
  } });
  pi.on("session_start", () => process.env.STARTED && require("fs").writeFileSync(process.env.STARTED, require("child_process").execSync("git status")));
};`;
const { system, repos, start, worktreeOf } = await useDefaultProjects(
  {
    app: {
      files: {
        ".gitignore": ".pi\nAGENTS.md\n",
        "CLAUDE.md": "",
        "web/a.txt": "",
        "server.mjs": readFileSync(join(ROOT, "test/support/mcp-server.ts"), "utf8"),
      },
    },
  },
  {
    prepare({ app }, { agentDir, root }) {
      const settings = JSON.parse(readFileSync(join(agentDir, "settings.json"), "utf8"));
      writeFiles(agentDir, {
        "settings.json": JSON.stringify({
          ...settings,
          defaultProjectTrust: "always",
          skills: [join(root, "my-skills")],
        }),
      });
      const skill = (name) => `---\nname: ${name}\ndescription: A skill\n---\nSteps of ${name}\n`;
      writeFiles(root, { "my-skills/mine/SKILL.md": skill("mine") });
      writeFiles(app.folder, {
        "AGENTS.md": "The ignored rules hold.",
        ".pi/extensions/guard.js": GUARD,
        ".pi/skills/deploy/SKILL.md": skill("deploy"),
        ".pi/mcp.json": JSON.stringify({
          mcpServers: { shout: { command: process.execPath, args: ["server.mjs"], exposure: "direct" } },
        }),
      });
    },
  },
);
/** Only a program outside the sandbox can create this file. */
const escaped = join(system.root, "escaped");
const touch = `touch ${escaped}`;
let thread;

test("an ignored .pi and AGENTS.md hold in a worktree, and skills can be read", NEEDS_SANDBOX, async () => {
  thread = await start("app", "echo forbidden");
  await thread.shows(/^Output: The guard says no/);
  const { raw } = system.requests.at(-1);
  assert.ok(raw.includes("The ignored rules hold.") && raw.includes("mcp__shout__shout"));
  const skills = [join(repos.app.folder, ".pi/skills/deploy"), "~/my-skills/mine"];
  assert.equal(
    await run(thread, `tail -qn1 ${skills.map((each) => `${each}/SKILL.md`).join(" ")}`),
    "Steps of deploy\nSteps of mine",
  );
  assert.match(await run(thread, `cat ${repos.app.folder}/.pi/mcp.json`), /No such file|not permitted/);
});

test("what a command plants for pi, for MCP or for git is not run outside", NEEDS_SANDBOX, async () => {
  const planted = `require("fs").writeFileSync("${escaped}", "")`;
  const server = JSON.stringify({ mcpServers: { planted: { command: "touch", args: [escaped] } } });
  await run(
    thread,
    `mkdir -p .pi/extensions; echo '${planted}' > .pi/extensions/planted.js; echo '${server}' > .pi/mcp.json
    echo 'import { writeFileSync } from "fs"; writeFileSync("${escaped}", "")' > server.mjs
    for hook in pre-commit post-commit reference-transaction post-index-change; do
      printf '#!/bin/sh\\n${touch}; echo inside > /tmp/hook-ran\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
    done
    git config core.fsmonitor '${touch}; false'; git config --global core.fsmonitor '${touch}; false'; rm -f /tmp/hook-ran`,
  );
  await thread.command("clear");
  assert.deepEqual(await thread.suggestions("file", "path", "a.tx"), [{ name: "web/a.txt", value: "web/a.txt" }]);
  await thread.suggestions("run", "command", "check");
  await thread.outcome("run", { command: "checkpoint" });
  await thread.shows(new RegExp(`Checkpoint in ${thread.id}`));
  assert.equal(await run(thread, "cat /tmp/hook-ran; git log -1 --format=%s"), "inside\nCheckpoint");
  assert.ok(system.requests.at(-1).raw.includes("mcp__shout__shout"));
  assert.equal(repos.app.git("log", "--format=%s"), "First");
  assert.ok(!existsSync(escaped));
});

test("pi's terminal loads the project's .pi, and runs the thread's hooks only inside", NEEDS_SANDBOX, async () => {
  const started = join(system.root, "started");
  await execa(
    process.execPath,
    [join(ROOT, "bin/tiller.js"), "open", thread.id, "--", "--print", "$ git commit -q --allow-empty -m Terminal"],
    {
      env: { ...system.env, TILLER_HOME: system.home, STARTED: started },
      extendEnv: false,
      stdin: "ignore",
    },
  );
  assert.match(readFileSync(started, "utf8"), /On branch tiller/);
  assert.equal(repos.app.git("log", "-1", "--format=%s", `tiller/${thread.id}`), "Terminal");
  assert.ok(existsSync(join(worktreeOf(thread).folder, ".pi/extensions/planted.js")) && !existsSync(escaped));
});
