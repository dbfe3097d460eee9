/** Carries out a job on a thread's session and folder. What is thrown is the cause on its receipt. */
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { CAUSE_LIMIT, LINE_LIMIT } from "../../protocol/fields.ts";
import type { Job, JobResult, JobFile } from "../../protocol/jobs.ts";
import { clip, clipLine, tail } from "../../protocol/text.ts";
import { diffOf } from "../git/diff.ts";
import { commit, merge, push } from "../git/land.ts";
import type { JobOutput } from "../port.ts";
import { redact } from "../secrets.ts";
import { pieceCount } from "../uploads.ts";
import type { Workspace } from "../session/workspace.ts";
import { messageChoices, modelChoices, thinkingChoices } from "./choices.ts";
import { keepFork } from "./copies.ts";
import { type Choice, filterChoices, resolveChoice } from "../../protocol/choices.ts";
import { UPLOAD_LIMIT } from "../../protocol/events.ts";

export interface JobContext {
  /** The id of the job's message. */
  readonly id: string;
  readonly session: AgentSession;
  readonly workspace: Workspace;
  readonly signal: AbortSignal;
}

export async function performJob(job: Job, context: JobContext): Promise<JobOutput> {
  if (job.kind === "export") return exportSession(context);
  if (job.kind === "diff") return diff(context);
  return { report: await reportOf(job, context) };
}

async function reportOf(job: Job, { id, session, workspace, signal }: JobContext): Promise<JobResult> {
  const settings = (): JobResult => ({
    kind: "model",
    model: clipLine(session.model?.name ?? "", LINE_LIMIT),
    thinking: session.thinkingLevel,
  });
  switch (job.kind) {
    case "model": {
      const { model } = pick(await modelChoices(session), job.wanted, "model");
      await session.setModel(model);
      // pi goes back to the user's default level with each model.
      const { thinking } = workspace.record;
      if (thinking !== null) session.setThinkingLevel(thinking as AgentSession["thinkingLevel"]);
      workspace.update({ model: { provider: model.provider, id: model.id } });
      return settings();
    }
    case "thinking": {
      const { level } = pick(thinkingChoices(session), job.wanted, "thinking level of this model");
      session.setThinkingLevel(level);
      workspace.update({ thinking: level });
      return settings();
    }
    case "cap":
      workspace.update({ cap: job.dollars, raisedCap: 0 });
      return { kind: "cap", cap: job.dollars, spent: workspace.record.spent };
    case "compact":
      return {
        kind: "compacted",
        tokens: Math.round((await session.compact(job.instructions || undefined)).tokensBefore),
      };
    case "fork": {
      const branch = session.sessionManager.getBranch();
      const end = job.before && pick(messageChoices(branch), job.before, "message of this session").value;
      await keepFork(
        workspace,
        id,
        end
          ? branch.slice(
              0,
              branch.findIndex((entry) => entry.id === end),
            )
          : branch,
      );
      return { kind: "forked" };
    }
    case "commit":
      await workspace.noteTouched(false);
      return commit(workspace.record, job.message, signal);
    case "push":
      return push(workspace.record, signal);
    case "merge":
      return merge(workspace.record, signal);
    default: {
      const messages = session.messages.filter(({ role }) => role === "user" || role === "assistant").length;
      return { kind: "opened", messages, lastAnswer: clip(redact(session.getLastAssistantText() ?? ""), CAUSE_LIMIT) };
    }
  }
}

function pick<Each extends Choice>(all: readonly Each[], typed: string, what: string): Each {
  const found = resolveChoice(all, typed);
  if (found) return found;
  const near = filterChoices(all, typed);
  const some = (near.length > 0 ? near : all)
    .slice(0, 6)
    .map(({ name }) => name)
    .join(", ");
  throw new Error(
    `${near.length > 0 ? "more than one" : "no"} ${what} is called that. Pick one from the list${some && `, such as: ${some}`}.`,
  );
}

async function diff(context: JobContext): Promise<JobOutput> {
  await context.workspace.noteTouched(false);
  const { summary, patch } = await diffOf(context.workspace.record, context.signal);
  if (patch === "") return { report: { ...summary, upload: null } };
  const { upload, bytes } = await keep(await pathFor(context, "changes.diff"), "changes.diff", redact(patch));
  return { report: { ...summary, upload }, bytes };
}

async function exportSession(context: JobContext): Promise<JobOutput> {
  const path = await context.session.exportToHtml(await pathFor(context, "session.html"));
  // The page holds the session in base64, where no secret would be found.
  const page = (await readFile(path, "utf8")).replace(/(?<=<script id="session-data"[^>]*>)[^<]+/, (data) =>
    Buffer.from(redact(Buffer.from(data, "base64").toString())).toString("base64"),
  );
  const { upload, bytes } = await keep(path, "session.html", page);
  return { report: { kind: "exported", upload }, bytes };
}

async function pathFor({ workspace: { home, threadId } }: JobContext, name: string): Promise<string> {
  const path = join(home.files, threadId, name);
  await mkdir(dirname(path), { recursive: true });
  return path;
}

/** It stays on the machine too, in case Discord will not take it. */
async function keep(path: string, name: string, text: string): Promise<{ upload: JobFile; bytes: Buffer | undefined }> {
  const bytes = Buffer.from(text);
  const fits = bytes.length <= UPLOAD_LIMIT;
  await writeFile(path, bytes);
  const upload = { name, size: bytes.length, pieces: fits ? pieceCount(bytes) : 0, path: tail(path, CAUSE_LIMIT) };
  return { upload, bytes: fits ? bytes : undefined };
}
