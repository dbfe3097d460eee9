/** The playground's model for those who have none. It takes its time over a task, so that there is time to steer. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Script } from "../model.ts";
import { nextMove } from "./plan.ts";
import { taskOf } from "./task.ts";

const WORD_MS = 140;
const ANSWER_PIECES = 8;

/** Unless pi works in the sample, it reads and changes nothing. */
export function sampleScript(isSample: boolean): Script {
  return ({ raw }) => {
    const { say, tool } = nextMove(taskOf(raw), isSample);
    const words = say.split(/(?<= )/);
    return { text: slowly(words, tool ? 1 : Math.ceil(words.length / ANSWER_PIECES)), tools: tool ? [tool] : [] };
  };
}

async function* slowly(words: readonly string[], together: number): AsyncIterable<string> {
  for (let at = 0; at < words.length; at += together) {
    yield words.slice(at, at + together).join("");
    await sleep(WORD_MS);
  }
}
