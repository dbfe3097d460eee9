// A thread with the product's own workspace, jobs, filter for secrets, renderers and button handlers, in this process.
// Commands stand in for the model, and a list of messages for Discord.
import { toMessageJson } from "../../src/edge/discord/render/body.ts";
import { review, undo } from "../../src/features/session.ts";
import { changesOf } from "../../src/features/snapshots/worker/api.ts";
import { trackSession } from "../../src/features/snapshots/worker/index.ts";
import { upkeepOf } from "../../src/features/worktrees/worker/upkeep.ts";
import { readRecord } from "../../src/host/workspace-records.ts";
import { confineGit, withGitIn } from "../../src/worker/git/confinement.ts";
import { runJob } from "../../src/worker/pi/job-runner.ts";
import { sdk } from "../../src/worker/pi/sdk.ts";
import { registerValues } from "../../src/worker/secrets/known.ts";
import { ProjectSecrets } from "../../src/worker/secrets/sources.ts";
import { prepareEvent } from "../../src/worker/supervisor/outgoing.ts";
import { newRecord, Workspace } from "../../src/worker/workspace/workspace.ts";
import { edgeFeatures, renderJob } from "../support/edge-features.ts";
import { supervisorFeatures } from "../support/features.ts";
import { sessionFeatures as features } from "../support/session-features.ts";
import { CRASHED, Life } from "./interruptions.ts";
import { shell } from "./world.ts";

let lastId = 1_000;

export class ModelThread {
  /** Each has `text`, `buttons` and the text of its `attachment`. */
  messages = [];
  isRunning = false;
  #life = null;
  #workspace = null;
  #manager = sdk.SessionManager.inMemory("/");
  #session = {
    sessionManager: this.#manager,
    thinkingLevel: "off",
    refreshContext() {},
    navigateTree: async (id) => {
      const { type, message, parentId } = this.#manager.getEntry(id);
      this.#moveTo(type === "message" && message.role === "user" ? parentId : id);
      return { cancelled: false };
    },
  };

  constructor(world, id, hasWorktree) {
    Object.assign(this, { world, id, hasWorktree });
    this.firstRecord = newRecord(world.home, id, world.project, { title: "A task", worktree: hasWorktree }).record;
    this.folder = this.firstRecord.folder;
    this.root = this.firstRecord.worktree?.path ?? world.root;
    this.hasWorktree = this.firstRecord.worktree !== null;
  }

  #moveTo(id) {
    if (id === null) this.#manager.resetLeaf();
    else this.#manager.branch(id);
  }

  #post(text, buttons = [], attachment = "") {
    const message = { text, buttons, attachment };
    this.messages.push(message);
    return message;
  }

  #prepare(event) {
    registerValues(new ProjectSecrets(this.#workspace.record, this.world.home.root).read(true), "project");
    return prepareEvent(event, supervisorFeatures);
  }

  #inform = (event) => {
    const [sent] = this.#prepare(event);
    const toReview = sent.name === "changes" ? [{ label: "Review", id: `review:${sent.data.turn}` }] : [];
    const bring =
      sent.name === "local-changes" ? [{ label: "Bring", id: `bring-changes:${sent.data.fingerprint}` }] : [];
    this.#post(JSON.stringify(sent), [...toReview, ...bring]).event = sent;
  };

  /** How many undos and redos are complete, which the session's file records. */
  get restorationCount() {
    return this.#manager.getEntries().filter(({ customType }) => customType === "tiller-restored").length;
  }

  get isOpen() {
    return this.#life !== null;
  }

  async open() {
    if (this.isOpen) return;
    const { home, folders } = this.world;
    const workspace = (this.#workspace = new Workspace(home, this.id, readRecord(home, this.id) ?? this.firstRecord));
    this.#life = new Life();
    this.#moveTo(this.#manager.getEntries().at(-1)?.id ?? null);
    await this.#life.run(async () => {
      workspace.setSession(null);
      await workspace.open({ folders, hooks: features.hooks, inform: this.#inform });
      const open = { session: this.#session, workspace, inform: this.#inform, warnOnce: workspace.warn };
      // The snapshots' own `onOpen` also starts a timer, which would keep a sequence from repeating exactly.
      trackSession(open);
      await Promise.all([review, undo].map(({ parts }) => parts.onOpen(open)));
    });
    confineGit(null);
  }

  /** Ends the session without any clean-up, as a crash does. */
  async close() {
    this.#life?.crash();
    await this.#workspace?.sandbox?.close();
    this.#life = null;
    this.isRunning = false;
  }

  /** The session crashes instead of starting its next program but `programs`. */
  crashAfter(programs) {
    this.#life.programsLeft = programs;
  }

  async #inSession(work) {
    const result = await this.#life.run(() => withGitIn(this.#workspace.sandbox, () => work(this.#workspace)));
    if (result === CRASHED) await this.close();
    return result;
  }

  beginRun(text) {
    return this.#inSession(async (workspace) => {
      await upkeepOf(workspace)?.beforeRun();
      this.#manager.appendMessage({ role: "user", content: text, timestamp: 0 });
      this.isRunning = true;
    });
  }

  /** With `file`, the command stands for pi's `write` or `edit` tool. */
  runTool(command, file) {
    return this.#inSession(async (workspace) => {
      await changesOf(workspace).start(file);
      const text = await this.#shell(command);
      this.#manager.appendMessage({ role: "toolResult", toolName: "bash", content: [], isError: false, timestamp: 0 });
      for (const piece of this.#prepare({ kind: "answer", at: [1, 0], text: text || "Done" })) this.#post(piece.text);
    });
  }

  /** Calls `meanwhile` during a job that can write, as the project's check can. */
  duringJob(meanwhile) {
    return this.#inSession((workspace) => changesOf(workspace).trackJob(meanwhile));
  }

  /** A person's `/sh`. */
  runShell(command) {
    return this.#inSession(async (workspace) => {
      await changesOf(workspace).trackOtherWriter(() => this.#shell(command));
      await workspace.publisher?.publish();
    });
  }

  async #shell(command) {
    const { sandbox } = this.#workspace;
    if (!sandbox) return shell(this.folder, `exec 2>&1; ${command}`);
    let output = "";
    await sandbox.run("sh", ["-c", command], { cwd: this.folder, onOutput: (chunk) => (output += chunk) });
    return output;
  }

  endRun() {
    this.isRunning = false;
    return this.#inSession((workspace) => Promise.all([changesOf(workspace).stop(), workspace.publisher?.publish()]));
  }

  /** `name` is a slash command's, or a button's `custom_id`. Returns the receipt and the posts, or null after a crash. */
  async use(name, source = null) {
    const job = await jobFor(name, source);
    const start = this.messages.length;
    const id = String(++lastId);
    const result = await this.#inSession(async (workspace) => {
      const ask = async (question) => {
        this.#post(JSON.stringify(this.#prepare({ kind: "asked", dialog: 1, question }))).question = question;
        return { button: question.kind === "secret" ? "no" : "yes", text: "" };
      };
      const context = {
        id,
        session: this.#session,
        workspace,
        features,
        signal: new AbortController().signal,
        inform: this.#inform,
        ask,
      };
      return runJob(job, context).catch((error) => error);
    });
    if (result === CRASHED) return null;
    if (result instanceof TypeError) throw result;
    const receipt = result instanceof Error ? this.#postFailure(id, result) : this.#postResult(id, job, result);
    if (job.kind === "clean-up" && !(result instanceof Error)) await this.close();
    return { receipt, posts: this.messages.slice(start) };
  }

  #postFailure(id, { message }) {
    return this.#post(`⚠ ${this.#prepare({ kind: "failed", id, cause: message })[0].cause}`).text;
  }

  #postResult(id, { kind }, output) {
    const events = this.#prepare({ kind: "handled", id, output });
    const { status, posts } = renderJob(kind, events.at(-1).result);
    const attachment = Buffer.concat(events.slice(0, -1).map(({ base64 }) => Buffer.from(base64, "base64"))).toString();
    for (const { body, file } of posts) {
      const { content, components } = toMessageJson(body);
      const buttons = components.flatMap((row) => row.components).filter(({ label, disabled }) => label && !disabled);
      this.#post(
        content,
        buttons.map(({ label, custom_id }) => ({ label, id: custom_id })),
        file ? attachment : "",
      );
    }
    return this.#post(`✓ ${status}`).text;
  }
}

/** Passes a command or a press to the edge's handler, and returns the job that it would store. */
async function jobFor(customId, source) {
  const [name, target = ""] = customId.split(":");
  const kind = source === null ? "command" : name === "commit" || name === "open-pr" ? "modal" : "button";
  const place = { id: "1", channelId: "1", parentId: null, inThread: true, person: { id: "1" }, reply: {} };
  const interaction = {
    ...place,
    kind,
    name,
    target,
    text: "By the button",
    options: {},
    sourceContent: source?.text ?? "",
  };
  let job;
  const stub = { receiveMessage: async (_thread, message) => ((job = message.job), { kind: "none" }) };
  await edgeFeatures.handlerFor(interaction).run(interaction, { THREAD: { getByName: () => stub } }, edgeFeatures);
  return job;
}
