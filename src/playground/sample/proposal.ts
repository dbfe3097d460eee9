/** Writes the scripted model's proposal for a commit or a pull request, from the diff in the worker's request. */
import * as v from "valibot";
import { EXTRA_TEST, PAYERS, README, README_LINES, RETURN_STATEMENTS, SOURCE, TESTS } from "./files.ts";

const requestSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ task: v.unknown(), earlierSubjects: v.unknown(), diff: v.string() }),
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
  return [subject, "", ...rest.map((text) => `- ${text}`)].join("\n").trim();
}
