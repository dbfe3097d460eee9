// The pi set-up, projects and model script that a recording and every test of it have in common.
import { join } from "node:path";
import { latestUserMessages, echoScript } from "../support/basics.ts";
import { makeRepo, writeFiles } from "../support/repo.ts";
import { startHarness } from "../support/harness.ts";

const ASKING = `export default (pi) => {
  const command = (name, ask) => pi.registerCommand(name, { handler: async (_, { ui }) => ui.notify("Got " + await ask(ui)) });
  command("confirm", (ui) => ui.confirm("Are you sure?", ""));
  command("select", (ui) => ui.select("Which one?", Array.from({ length: 26 }, (_, n) => "choice " + n)));
  command("input", (ui) => ui.input("Your name?", "a name"));
};`;
const UNTRUSTED = `export default (pi) => pi.on("input", ({ text }) => ({ action: "transform", text: text + " (extended)" }));`;

function script(request) {
  const [words = ""] = latestUserMessages(request);
  if (request.raw.includes("summariz")) return { text: "The summary." };
  if (words === "fail") return { status: 400, error: "the model is out of order" };
  if (words === "spend") return { tokens: 60_000, tools: [{ name: "bash", args: { command: "echo spent" } }] };
  if (words.startsWith("send "))
    return { tools: [{ name: "send_file", args: { path: words.slice(5), comment: "Here." } }] };
  return echoScript(request);
}

/** A harness with the projects of two machines. `laptop` and `desktop` are their `projects` settings. */
export async function startCompatHarness() {
  const harness = await startHarness({ withHooks: false });
  const { root, agentDir, model } = harness;
  const cost = { input: 1, output: 0, cacheRead: 0, cacheWrite: 0 };
  model.configure(agentDir, { cost }, [{ id: "thinker", reasoning: true, cost }]);
  writeFiles(agentDir, {
    "SYSTEM.md": "You are a test.",
    "extensions/asking.js": ASKING,
    "prompts/review.md": "Review $1.",
  });
  makeRepo(join(root, "site"), { "README.md": "the site\n" });
  const app = makeRepo(join(root, "app"), { "a.txt": "a\n" });
  app.git("init", "-q", "--bare", join(root, "remote.git"));
  app.git("remote", "add", "origin", join(root, "remote.git"));
  writeFiles(root, {
    "notes/todo.txt": "buy milk\n",
    "careful/README": "",
    "guarded/README": "",
    "plugin/.pi/extensions/own.js": UNTRUSTED,
    "foreign/.pi/extensions/own.js": UNTRUSTED,
  });
  const project = (name, more) => ({ path: join(root, name), ...more });
  return Object.assign(harness, {
    script,
    laptop: [project("site"), project("plugin"), project("guarded", { approvals: true })],
    desktop: [
      project("notes"),
      project("app", { worktree: true }),
      project("careful", { approvals: true }),
      project("foreign"),
    ],
  });
}

/** Where pi's terminal keeps the sessions of a project. */
export function terminalSessionFolder({ agentDir, root }, project) {
  return join(agentDir, "sessions", `--${join(root, project).slice(1).replaceAll("/", "-")}--`);
}
