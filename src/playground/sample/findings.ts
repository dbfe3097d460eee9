/** What the scripted model knows of the project. All of it comes from the results of its tools. */
import { type Payer, RETURNS, SOURCE } from "./files.ts";
import type { Deed } from "./task.ts";

export interface TestRun {
  readonly passed: number;
  readonly failed: number;
}

function isDoneEdit({ tool, result }: Deed): boolean {
  return tool === "edit" && result.startsWith("Successfully");
}

export function editsOf(deeds: readonly Deed[], path: string): Deed[] {
  return deeds.filter((deed) => isDoneEdit(deed) && deed.args.path === path);
}

/** Null until it is read, and again after an edit that failed: another thread may have changed it. */
export function textOf(deeds: readonly Deed[], path: string): string | null {
  return deeds
    .filter(({ tool, args }) => args.path === path && tool !== "send_file")
    .reduce<string | null>((text, deed) => {
      if (deed.tool === "read") return deed.result;
      const [edit] = deed.args.edits ?? [];
      return text !== null && edit && isDoneEdit(deed) ? text.replace(edit.oldText, edit.newText) : null;
    }, null);
}

/** Undefined if the source is not read, or is in no form that the script knows. */
export function payerOf(deeds: readonly Deed[]): Payer | undefined {
  return (Object.keys(RETURNS) as Payer[]).find((payer) => textOf(deeds, SOURCE)?.includes(RETURNS[payer]));
}

/** Null for a run that gave no count, such as one that was cut off. */
export function testRuns(deeds: readonly Deed[]): (TestRun | null)[] {
  return deeds
    .filter(({ tool }) => tool === "bash")
    .map(({ result }) => {
      const [, passed, failed] = /pass (\d+)[^]*?fail (\d+)/.exec(result) ?? [];
      return passed === undefined ? null : { passed: Number(passed), failed: Number(failed) };
    });
}

export function isTested(deeds: readonly Deed[]): boolean {
  return deeds.findLastIndex(({ tool }) => tool === "bash") > deeds.findLastIndex(isDoneEdit);
}
