/** The model that the playground uses when pi has none. It streams slowly, so that the user has time to steer. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Script, ScriptedModel } from "../model.ts";
import { planFault } from "./faults.ts";
import { planNextTurn } from "./plan.ts";
import { proposalFor } from "./proposal.ts";
import { sideAnswerFor } from "./side-answer.ts";
import { SCRIPTED_MODEL_NAME } from "./stops.ts";
import { parseTask } from "./task.ts";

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
