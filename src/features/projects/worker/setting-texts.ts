/** How `/project settings` shows a project's settings, and asks for each. */
import { referencesIn } from "../../../host/project-env.ts";
import { type Project, toHostWords } from "../../../host/project.ts";
import { clipLine, HIDDEN } from "../../../protocol/text.ts";
import { isSecretSetting } from "../../../worker/secrets/command-variables.ts";
import { redact } from "../../../worker/secrets/redact.ts";
import type { LiveKey } from "../../../worker/supervisor/ipc.ts";

interface SettingText {
  /** Its entry in the menu. */
  readonly label: string;
  readonly question: string;
  /** What applies while the key is not set. */
  readonly whenEmpty: string;
  /** The value as the owner would type it. */
  readonly read: (project: Project) => string;
}

export const SETTINGS: Readonly<Record<LiveKey, SettingText>> = {
  setup: {
    label: "Change setup",
    question:
      "Which command prepares a new worktree, such as npm ci? Leave it empty for the install that the lockfile implies.",
    whenEmpty: "the lockfile's install",
    read: ({ setup = "" }) => setup,
  },
  check: {
    label: "Change check",
    question: "Which command checks pi's changes, such as npm test? Leave it empty for no check.",
    whenEmpty: "none",
    read: ({ check = "" }) => check,
  },
  base: {
    label: "Change the base",
    question: "Which branch do new worktrees start from, such as main? Leave it empty for the checked-out branch.",
    whenEmpty: "the checked-out branch",
    read: ({ base = "" }) => base,
  },
  sandboxHosts: {
    label: "Change the sandbox's hosts",
    question:
      "Which hosts may commands reach without a question? List them all, such as: default, github.com, localhost:5432. The word default stands for the package registries. Leave it empty for the machine's list.",
    whenEmpty: "the project has no sandbox",
    read: ({ sandbox }) => (sandbox ? toHostWords(sandbox.hosts).join(", ") : ""),
  },
  spendCap: {
    label: "Change the spend cap",
    question: "How many dollars may a thread spend, such as 5? 0 means no cap. Leave it empty for the machine's cap.",
    whenEmpty: "none",
    read: ({ spendCap }) => (spendCap > 0 ? `$${spendCap}` : ""),
  },
};

export const VARIABLES_QUESTION =
  "Write one NAME=value on each line. NAME=$OTHER passes on one of the worker's variables. The variables that you leave out stay as they are.";

const VALUE_SHOWN = 120;
const VARIABLES_SHOWN = 12;

/** A line for each setting and each variable. A secret is hidden before its line is shortened. */
export function describeSettings(project: Project): string {
  const lines = Object.entries(SETTINGS).map(
    ([key, setting]) => `${key}: ${clipLine(redact(setting.read(project)), VALUE_SHOWN) || `(${setting.whenEmpty})`}`,
  );
  const variables = Object.entries(project.env ?? {}).map(([name, value]) => `  ${describeVariable(name, value)}`);
  const more = variables.length > VARIABLES_SHOWN ? [`  and ${variables.length - VARIABLES_SHOWN} more`] : [];
  return [
    ...lines,
    `env:${variables.length > 0 ? "" : " (none)"}`,
    ...variables.slice(0, VARIABLES_SHOWN),
    ...more,
  ].join("\n");
}

function describeVariable(name: string, value: string): string {
  // A password can look like a reference, but hardly like one to a variable that exists.
  const [source = ""] = referencesIn(value);
  const isPassedOn = [`$${source}`, `\${${source}}`].includes(value) && Object.hasOwn(process.env, source);
  return clipLine(`${name}=${isPassedOn || !isSecretSetting(name, value) ? redact(value) : HIDDEN}`, VALUE_SHOWN / 2);
}
