// Importing this starts a system whose projects differ in approvals, spend cap, trust and git.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ChannelDriver } from "../channel-driver.ts";
import { makeRepo, repoAt, writeFiles } from "../repo.ts";
import { useSystem } from "../system.ts";

const ASKING = `export default (pi) => {
  const command = (name, ask) => pi.registerCommand(name, { handler: async (_, { ui }) => ui.notify("Got " + await ask(ui)) });
  command("sure", (ui) => ui.confirm("Are you sure?", ""));
  command("many", (ui) => ui.select("Which one?", Array.from({ length: 60 }, (_, n) => "choice " + n)));
  command("screen", (ui) => ui.custom(() => ({})));
};`;
const OWN = `export default (pi) => pi.on("input", ({ text }) => ({ action: "transform", text: text + " (extended)" }));`;

export const friend = { id: "42", username: "friend" };
export const repos = {};

export const system = await useSystem({
  settings: { TILLER_ALLOW_USERS: friend.id },
  projectsIn({ root, folder, agentDir, model }) {
    model.configure(agentDir, { cost: { input: 1, output: 0, cacheRead: 0, cacheWrite: 0 } });
    const settings = JSON.parse(readFileSync(join(agentDir, "settings.json"), "utf8"));
    writeFiles(agentDir, {
      "extensions/asking.js": ASKING,
      "settings.json": JSON.stringify({ ...settings, defaultTools: ["+codemode"] }),
    });
    writeFiles(root, { "thrifty/README": "", "notes/todo.txt": "" });
    writeFiles(root, { "foreign/.pi/extensions/own.js": OWN, "careful/README": "", "hasty/README": "" });
    repos.app = makeRepo(folder);
    for (const name of ["shared", "split"])
      repos[name] = makeRepo(join(root, name), { "a.txt": "a\n", "b.txt": "b\n" });
    return [
      {},
      { folder: join(root, "careful"), approvals: true },
      { folder: join(root, "hasty"), approvals: true, approvalMinutes: 0.002 },
      { folder: join(root, "foreign") },
      { folder: join(root, "thrifty"), spendCap: 0.05 },
      { folder: join(root, "shared") },
      { folder: join(root, "split"), worktree: true },
      { folder: join(root, "notes") },
    ];
  },
});

export const newChannel = () => new ChannelDriver(system, system.discord.world.addChannel("another"));
export const worktreeOf = (thread) => repoAt(join(system.home, "worktrees", thread.id));

export async function runInProject(project, command, more) {
  const thread = await newChannel().open(`$ ${command}`, { project, ...more });
  await thread.waitForIdle(/^Output: /);
  return thread;
}
