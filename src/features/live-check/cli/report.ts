/** Pure functions that build the report. People paste it in public, so it has no secret, address, id or path. */
import { stripVTControlCharacters } from "node:util";
import { type CheckResult, skipped } from "../../../cli/doctor-checks.ts";
import { clipLine } from "../../../protocol/text.ts";
import { type Assumption, ASSUMPTIONS } from "./assumptions.ts";

const MESSAGE_LIMIT = 400;

/** An error can quote a key that tiller does not know, whole or partly masked. */
const KEY_SHAPE = /(?=[\w*+/=-]*[\d*])[\w*+/=-]{20,}/g;
const LOCATION_SHAPES: readonly (readonly [RegExp, string])[] = [
  [/\b[a-z][a-z\d+]*:\/\/[^\s"']*[^\s"'.,:;)]/gi, "[address]"],
  [/[\w.+-]+@[\w-]+(\.[\w-]+)+/g, "[address]"],
  [/\b\d{1,3}(\.\d{1,3}){3}(:\d+)?/g, "[address]"],
  [/(?<![\w/])~?(\/[^\s/"'`]+){2,}/g, "[path]"],
  [/\b\d{12,}\b/g, "[id]"],
];

interface ReportedCheck extends CheckResult {
  readonly name: Assumption;
  readonly assumption: string;
}

export interface Report {
  readonly ok: boolean;
  readonly interrupted: boolean;
  /** Versions, and how the bot is run. */
  readonly setup: Readonly<Record<string, string>>;
  readonly checks: readonly ReportedCheck[];
}

/** `hideKnown` hides the secrets and names that this machine knows. */
export function makePublic(text: string, hideKnown: (text: string) => string): string {
  const known = hideKnown(stripVTControlCharacters(text));
  return clipLine(hideLocations(known).replace(KEY_SHAPE, "[hidden]"), MESSAGE_LIMIT);
}

/** Hides addresses, paths and ids. Even a model's name can be a path, or contain an account's id. */
export function hideLocations(text: string): string {
  return LOCATION_SHAPES.reduce((result, [shape, label]) => result.replace(shape, label), text);
}

export function buildReport(
  { setup, interrupted }: Pick<Report, "setup" | "interrupted">,
  results: Partial<Record<Assumption, CheckResult>>,
  hideKnown: (text: string) => string,
): Report {
  const notTried = skipped(interrupted ? "The check was interrupted." : "An earlier check failed.");
  const checks = (Object.keys(ASSUMPTIONS) as Assumption[]).map((name) => {
    const { status, message } = results[name] ?? notTried;
    return { name, status, assumption: ASSUMPTIONS[name], message: makePublic(message, hideKnown) };
  });
  return { ok: !interrupted && checks.every(({ status }) => status !== "failed"), interrupted, setup, checks };
}

export function describeSetup({ setup }: Report): string {
  return Object.entries(setup)
    .map(([name, value]) => `${name} ${value}`)
    .join(", ");
}

/** A line for each assumption that was tried, and then one for each reason why others were not. */
export function describeChecks({ checks }: Report): CheckResult[] {
  const tried = checks
    .filter(({ status }) => status !== "skipped")
    .map(({ name, status, assumption, message }) => {
      const verdict = status === "failed" ? "Not confirmed. " : "";
      return { status, message: `${name.padEnd(12)}${assumption}. ${verdict}${message}`.trimEnd() };
    });
  const byReason = Map.groupBy(
    checks.filter(({ status }) => status === "skipped"),
    ({ message }) => message,
  );
  const notTried = [...byReason].map(([reason, group]) =>
    skipped(`Not tried: ${group.map(({ name }) => name).join(", ")}. ${reason}`),
  );
  return [...tried, ...notTried];
}

export function describeTotals({ checks }: Report): string {
  const count = (wanted: CheckResult["status"]): number => checks.filter(({ status }) => status === wanted).length;
  return `${count("ok")} confirmed, ${count("failed")} not confirmed, ${count("skipped")} not tried.`;
}
