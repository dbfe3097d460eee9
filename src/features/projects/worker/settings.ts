/**
 * `/project settings`: a menu that stays open for one change after another. The CLI checks and saves each. Values are
 * shown only in an operation's `details`, which the edge does not store.
 */
import { describeMissingReference } from "../../../host/project-env.ts";
import type { Project } from "../../../host/project.ts";
import { readRecord } from "../../../host/workspace-records.ts";
import { describeError, HIDDEN } from "../../../protocol/text.ts";
import type { Supervisor } from "../../../worker/feature-api/supervisor.ts";
import { listBranches } from "../../../worker/git/base.ts";
import { parseBranch } from "../../../worker/git/remotes.ts";
import { redact } from "../../../worker/secrets/redact.ts";
import type { LiveKey } from "../../../worker/supervisor/ipc.ts";
import { DETAILS_LIMIT } from "../../operations/contract.ts";
import type { Operation } from "../../operations/worker/api.ts";
import { describeSettings, SETTINGS, VARIABLES_QUESTION } from "./setting-texts.ts";
import { parseTypedVariables } from "./typed-variables.ts";

/** Discord lets the reply be edited for 15 minutes after the last press, so the menu closes before that. */
const IDLE_MS = 12 * 60_000;

const CHANGED_MEANWHILE =
  "Nothing was saved, because that was changed elsewhere in the meantime. This is how it is now.";

/** What a thread's session process calls in the supervisor. */
export interface SettingsCalls {
  saveProjectCheck(command: string): Promise<void>;
}

export function settingsCalls({ machine, changeProjects }: Supervisor, threadId: string): SettingsCalls {
  return {
    async saveProjectCheck(text): Promise<void> {
      const folder = readRecord(machine.home, threadId)?.project.folder ?? "";
      await changeProjects({ kind: "set", folder, key: "check", text });
    },
  };
}

export class SettingsMenu {
  readonly #supervisor: Supervisor;
  readonly #operation: Operation;
  readonly #name: string;
  readonly #saved = new Set<string>();
  #idle = new AbortController().signal;

  constructor(supervisor: Supervisor, operation: Operation, projectName: string) {
    this.#supervisor = supervisor;
    this.#operation = operation;
    this.#name = projectName;
  }

  /** Resolves when the owner has closed the menu, or has left it alone. */
  async run(): Promise<string> {
    this.#operation.show({ title: `Settings of ${this.#name}`, endLabel: "Done" });
    try {
      for (let outcome = ""; ;) outcome = await this.#offerChanges(outcome);
    } catch (error) {
      if (!this.#isClosed) throw error;
      return this.#saved.size === 0
        ? "Nothing was changed."
        : `Saved ${new Intl.ListFormat("en").format(this.#saved)}.`;
    }
  }

  get #isClosed(): boolean {
    return this.#operation.signal.aborted || this.#idle.aborted;
  }

  /** The project as the settings file has it now. */
  async #load(): Promise<Project> {
    await this.#supervisor.changeProjects({ kind: "reload" });
    const project = this.#supervisor.machine.projects.find(({ name }) => name === this.#name);
    if (!project)
      throw new Error("The machine no longer serves this project. Name another with project:, or use /project add.");
    return project;
  }

  /** Each step resolves with the sentence that the menu shows next. */
  async #offerChanges(outcome: string): Promise<string> {
    const project = await this.#load();
    const keys = (Object.keys(SETTINGS) as LiveKey[]).filter((key) => key !== "sandboxHosts" || project.sandbox);
    const steps = new Map(keys.map((key) => [SETTINGS[key].label, (): Promise<string> => this.#change(key)]));
    steps.set("Set variables", () => this.#setVariables());
    if (Object.keys(project.env ?? {}).length > 0) steps.set("Remove a variable", () => this.#removeVariable());
    const picked = await this.#choose(outcome || "A change applies at once.", [...steps.keys()], project);
    return (await [...steps.values()][picked]?.()) ?? "";
  }

  async #change(key: LiveKey): Promise<string> {
    const { question, read } = SETTINGS[key];
    const shown = read(await this.#load());
    return this.#askUntilValid(question, shown, async (typed, project) => {
      // People put a command between backticks, which a shell would take for a command of its own.
      const text = typed.replace(/^```(?:\w*\n)?([^]*?)```$|^`([^`]*)`$/, "$1$2").trim();
      if (read(project) !== shown) return CHANGED_MEANWHILE;
      if (text === shown && text !== "") return "";
      await this.#supervisor.changeProjects({ kind: "set", folder: project.folder, key, text });
      this.#saved.add(key);
      if (text === "") return `Cleared ${key}.`;
      return `Saved ${key}.${key === "base" ? await warnOfUnknownBranch(await this.#load()) : ""}`;
    });
  }

  async #setVariables(): Promise<string> {
    const shown = (await this.#load()).env;
    return this.#askUntilValid(VARIABLES_QUESTION, null, async (typed, { folder, env }) => {
      const variables = parseTypedVariables(typed);
      const names = Object.keys(variables);
      if (names.length === 0) return "";
      if (names.some((name) => env?.[name] !== shown?.[name])) return CHANGED_MEANWHILE;
      await this.#supervisor.changeProjects({ kind: "set-env", folder, variables });
      this.#saved.add("env");
      const missing = Object.entries(variables).flatMap(
        ([name, value]) => describeMissingReference(name, value, process.env) ?? [],
      );
      return ["Saved env.", ...missing.slice(0, 2)].join(" ");
    });
  }

  async #removeVariable(): Promise<string> {
    const shown = await this.#load();
    const names = Object.keys(shown.env ?? {});
    const name = names[await this.#choose("Which variable?", [...names, "← Back"], shown)];
    if (name === undefined) return "";
    const { folder, env } = await this.#load();
    if (env?.[name] !== shown.env?.[name]) return CHANGED_MEANWHILE;
    await this.#supervisor.changeProjects({ kind: "set-env", folder, variables: { [name]: null } });
    this.#saved.add("env");
    return `Removed ${name}.`;
  }

  #choose(question: string, options: readonly string[], project: Project): Promise<number> {
    this.#operation.show({ details: describeSettings(project) });
    return this.#operation.askChoice(question, options, (this.#idle = AbortSignal.timeout(IDLE_MS)));
  }

  /** If `save` throws, the question is asked again with the cause. With a null `current`, what was typed is never shown. */
  async #askUntilValid(
    question: string,
    current: string | null,
    save: (typed: string, project: Project) => Promise<string>,
  ): Promise<string> {
    for (let [cause, draft] = ["", current]; ;) {
      // The form starts with the text that is shown, so that must be the whole value.
      const isEditable = !!draft && redact(draft) === draft && draft.length <= DETAILS_LIMIT && !draft.includes("``");
      this.#operation.show({ details: draft || undefined });
      this.#idle = AbortSignal.timeout(IDLE_MS);
      const typed = await this.#operation.askText(cause + question, this.#idle, isEditable ? "details" : "lines");
      try {
        this.#refuseUnusable(typed);
        return await save(typed, await this.#load());
      } catch (error) {
        cause = `Not saved: ${describeError(error)}\n`;
        if (current !== null) draft = typed;
      }
    }
  }

  #refuseUnusable(typed: string): void {
    const { config, edge } = this.#supervisor;
    if ([edge.token, config.transcription?.key, ...(config.secrets ?? [])].some((own) => own && typed.includes(own)))
      throw new Error("That has one of tiller's own credentials, which commands never get. Use another value.");
    if (typed.includes(HIDDEN))
      throw new Error(`That has ${HIDDEN} in the place of a secret. Write the secret itself.`);
  }
}

/** It is no error, because the remote may have a branch that was never fetched. */
async function warnOfUnknownBranch({ folder, base = "" }: Project): Promise<string> {
  const [known, { branch }] = await Promise.all([listBranches(folder), parseBranch(folder, base)]);
  return known.includes(branch)
    ? ""
    : " The repository knows no branch of that name. Unless its remote has one, new threads will fail: check the spelling.";
}
