/** The model that the playground uses when pi has none. It streams slowly, so that the user has time to steer. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Script } from "../model.ts";
import { planNextTurn } from "./plan.ts";
import { parseTask } from "./task.ts";

const WORD_MS = 140;
const ANSWER_PIECES = 8;

/** If `isSample` is false, pi is in the user's own folder, and the script neither reads nor changes the project. */
export function sampleScript(isSample: boolean): Script {
  return ({ raw }) => {
    const { text, tool } = planNextTurn(parseTask(raw), isSample);
    const words = text.split(/(?<= )/);
    return { text: streamSlowly(words, tool ? 1 : Math.ceil(words.length / ANSWER_PIECES)), tools: tool ? [tool] : [] };
  };
}

async function* streamSlowly(words: readonly string[], wordsPerChunk: number): AsyncIterable<string> {
  for (let at = 0; at < words.length; at += wordsPerChunk) {
    yield words.slice(at, at + wordsPerChunk).join("");
    await sleep(WORD_MS);
  }
}
