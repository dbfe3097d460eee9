/** The model that the playground uses when pi has none. It streams slowly, so that the user has time to steer. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { clipLine } from "../../protocol/text.ts";
import type { Script, ScriptedModel } from "../model.ts";
import { planFault } from "./faults.ts";
import { EXTRA_TEST, PAYERS, README, README_LINES, RETURN_STATEMENTS, SOURCE, TESTS } from "./files.ts";
import { userTextOf } from "./intents.ts";
import { planNextTurn } from "./next-turn.ts";
import { SCRIPTED_MODEL_NAME } from "./stops.ts";
import { isFromUser, parseTask } from "./task.ts";
import { testRunIn } from "./tool-results.ts";

const WORD_MS = 140;
const ANSWER_PIECES = 8;
const CHARACTERS_PER_TOKEN = 4;
/** A provider counts an image by its area, and not by the length of its encoding. */
const TOKENS_PER_IMAGE = 1_200;
const IMAGE_DATA = /"data:image\/[\w.+-]+;base64,[^"]*"/g;
/** This is less than the context window that pi assumes. */
const MAX_TOKENS = 100_000;
/** How pi's two requests for a summary begin: that of the history, and that of the first part of a turn. */
const SUMMARY_REQUEST = /^(<conversation>|# Conversation)\n\[/;

/** Makes the scripted model the only one in `agentDir`, which must be a temporary folder. */
export function installScript(model: ScriptedModel, agentDir: string): void {
  model.configure(agentDir, { name: SCRIPTED_MODEL_NAME });
  // By default pi keeps the last 20,000 tokens, which would leave /compact nothing to do in a scripted conversation.
  // pi must then never compact by itself, because the script cannot continue a task from a summary.
  const compaction = { keepRecentTokens: 1, enabled: false };
  writeFileSync(join(agentDir, "settings.json"), JSON.stringify({ compaction }));
}

/** If `isSample` is false, pi is in the user's own folder, and the script neither reads nor changes the project. */
export function sampleScript(isSample: boolean): Script {
  return ({ raw }) => {
    const task = parseTask(raw);
    if (SUMMARY_REQUEST.test(task.lastText)) return { text: "The user gave tasks to a scripted model." };
    const aside = proposalFor(task.lastText) ?? sideAnswerFor(task.lastText);
    if (aside !== null) return { text: aside };
    const fault = planFault(task);
    if (fault) return fault;
    const { text, tool } = planNextTurn(task, isSample);
    const words = text.split(/(?<= )/);
    return {
      text: streamSlowly(words, tool ? 1 : Math.ceil(words.length / ANSWER_PIECES)),
      tools: tool ? [tool] : [],
      tokens: estimateTokens(raw),
    };
  };
}

/** The script has no limit of its own, so it never reports more than would fit. */
function estimateTokens(raw: string): number {
  const parts = raw.split(IMAGE_DATA);
  const tokens = parts.join("").length / CHARACTERS_PER_TOKEN + (parts.length - 1) * TOKENS_PER_IMAGE;
  return Math.min(Math.ceil(tokens), MAX_TOKENS);
}

async function* streamSlowly(words: readonly string[], wordsPerChunk: number): AsyncIterable<string> {
  for (let at = 0; at < words.length; at += wordsPerChunk) {
    yield words.slice(at, at + wordsPerChunk).join("");
    await sleep(WORD_MS);
  }
}

// Writes the scripted model's proposal for a commit or a pull request, from the diff in the worker's request.

const requestSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    task: v.unknown(),
    earlierSubjects: v.unknown(),
    diff: v.string(),
    conversation: v.optional(v.unknown()),
  }),
);

/** The changes that the script can name: the file, a line that the change adds, and a sentence about it. */
const KNOWN_CHANGES: readonly (readonly [path: string, added: string, sentence: string])[] = [
  [SOURCE, RETURN_STATEMENTS.first, "Give the spare cents to the first people"],
  [SOURCE, RETURN_STATEMENTS.last, "Give the spare cents to the last person"],
  [TESTS, EXTRA_TEST.slice(0, EXTRA_TEST.indexOf("\n")), "Test a party of one"],
  ...PAYERS.map((payer) => [README, README_LINES[payer], "Document who pays the spare cents"] as const),
];

/** Returns null if `request` does not ask for a proposal. */
export function proposalFor(request: string): string | null {
  const parsed = v.safeParse(requestSchema, request);
  if (!parsed.success) return null;
  // Each file's hunks follow a line such as "changed: split.js". No line of a hunk begins with a letter.
  const files = parsed.output.diff.split(/^(?=[a-z]+: )/m).map((section) => {
    const [, how, path] = /^(\w+): (.*)/.exec(section) ?? [];
    const known = KNOWN_CHANGES.findIndex(([file, added]) => file === path && section.includes(`\n+${added}`));
    const verb = how === "new" ? "Add" : how === "deleted" ? "Remove" : "Update";
    return { rank: known < 0 ? KNOWN_CHANGES.length : known, text: KNOWN_CHANGES[known]?.[2] ?? `${verb} ${path}` };
  });
  const [subject, ...rest] = files.sort((a, b) => a.rank - b.rank).map(({ text }) => text);
  // Only the request for a pull request's text has the conversation.
  const isFix = parsed.output.conversation !== undefined && subject?.startsWith("Give the spare cents");
  const cause = isFix ? ["Each share was rounded down, so the shares did not add up to the bill.", ""] : [];
  return [subject, "", ...cause, ...rest.map((text) => `- ${text}`)].join("\n").trim();
}

// Writes the scripted model's answer to `/btw`. Whatever the question, it reports what the transcript shows.

/** Returns null if `request` is not a side question. */
export function sideAnswerFor(request: string): string | null {
  const [, transcript] = /^<transcript>\n([^]*)\n<\/transcript>\n\nThe side question: /.exec(request) ?? [];
  if (transcript === undefined) return null;
  const entries = transcript.split(/\n\n(?=\[(?:User|Assistant|Assistant tool calls|Tool result)\]: )/);
  const asked = entries.flatMap((entry) => /^\[User\]: ([^]*)/.exec(entry)?.[1] ?? []).findLast(isFromUser);
  const edited = entries.flatMap((entry, at) => {
    const [, path] = /^\[Assistant tool calls\]: edit\(path="([^"]+)"/.exec(entry) ?? [];
    return path && entries[at + 1]?.startsWith("[Tool result]: Successfully") ? `\`${path}\`` : [];
  });
  const run = entries
    .filter((entry) => /^\[(Tool result\]: |User\]: Ran `)/.test(entry))
    .map(testRunIn)
    .findLast(Boolean);
  return [
    "I am a scripted model, so I can only sum up the conversation:",
    asked ? `- You last asked: “${clipLine(userTextOf(asked), 80)}”` : "- You have given me no task.",
    `- I have edited ${new Intl.ListFormat("en").format(new Set(edited)) || "no file"}.`,
    run ? `- The last test run had ${run.passed} passing and ${run.failed} failing.` : "- No test run has finished.",
  ].join("\n");
}
