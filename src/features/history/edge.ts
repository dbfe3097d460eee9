/** `/compact`, `/export`, `/fork` and `/resume`. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import {
  type InboxMessage,
  type MessageContent,
  type Opening,
  openingSchema,
} from "../../edge/conversation/message.ts";
import type { Env } from "../../edge/discord/env.ts";
import { type Command, defineEdgeFeature, type FeatureThread, messageDeferral } from "../../edge/discord/feature.ts";
import { type Interaction, textOption } from "../../edge/discord/interactions/interaction.ts";
import {
  autocompleteFromMachine,
  machinesFor,
  queryMachine,
  sendJob,
  sendMessage,
} from "../../edge/discord/interactions/send.ts";
import { postWithFile } from "../../edge/discord/render/answer.ts";
import { messageResponse, normalMessage, privateMessage, quietMessage } from "../../edge/discord/render/body.ts";
import { formatTokens, pluralize } from "../../edge/discord/render/format.ts";
import { fitMarkdown } from "../../edge/discord/render/markdown.ts";
import { refusals } from "../../edge/discord/render/problems.ts";
import { Openings } from "../../edge/hub/openings.ts";
import { RetryingCalls } from "../../edge/runtime/calls.ts";
import { Table } from "../../edge/runtime/ledger.ts";
import { type Choice, CHOICE_LIMIT } from "../../protocol/choices.ts";
import { createJob, inputOf, NO_THREAD } from "../../protocol/contract.ts";
import { coreContract } from "../../protocol/core-contract.ts";
import { PROMPT_LIMIT } from "../../protocol/fields.ts";
import { clipLine } from "../../protocol/text.ts";
import { contract, jobs, queries } from "./contract.ts";

const compact: Command = {
  definition: {
    name: "compact",
    description: "Sum up the history to free the context, when the run has ended",
    options: [
      { type: ApplicationCommandOptionType.String, name: "instructions", description: "What the summary should keep" },
    ],
  },
  deferral: messageDeferral,
  run(interaction, env) {
    const instructions = textOption(interaction, "instructions");
    return sendJob(interaction, env, `/compact ${instructions}`, jobs.compact, { instructions });
  },
};

const exportCommand: Command = {
  definition: { name: "export", description: "Upload the session as a web page" },
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "/export", jobs.export, {}),
};

/** A choice's value is this many digits of the machine's id, a colon, and the session's id. */
const MACHINE_DIGITS = 12;

const NOT_FROM_LIST = privateMessage(
  "Pick one from the list that appears as you type. It is empty while the machine is off.",
);

async function sessionsOn(machineId: string, interaction: Interaction, env: Env, typed: string): Promise<Choice[]> {
  const scope = { threadId: NO_THREAD, target: { machineId, project: null } };
  const outcome = await queryMachine(interaction, env, queries.sessions, { typed }, scope);
  return outcome.kind === "ok" ? outcome.result : [];
}

const resume: Command = {
  definition: {
    name: "resume",
    description: "Open a thread on a copy of a session from pi's terminal",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "session",
        description: "Type any words of its first message",
        required: true,
        autocomplete: true,
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "prompt",
        description: "The new thread's first message",
        max_length: PROMPT_LIMIT,
      },
    ],
  },
  deferral: "private",
  async autocomplete(interaction, env) {
    const machines = await machinesFor(interaction, env);
    const lists = machines.map(async ({ id, name: machine }) =>
      (await sessionsOn(id, interaction, env, textOption(interaction, "session"))).map(({ name, value }) => ({
        name: machines.length > 1 ? clipLine(`${machine}: ${name}`, CHOICE_LIMIT) : name,
        value: `${id.slice(0, MACHINE_DIGITS)}:${value}`.slice(0, CHOICE_LIMIT),
      })),
    );
    return (await Promise.all(lists)).flat();
  },
  async run(interaction, env) {
    const { parentId, text } = interaction;
    if (parentId === null) return messageResponse(refusals.noThreadsInDm);
    const [machinePrefix = "", id = ""] = textOption(interaction, "session").split(":");
    const machines = await machinesFor(interaction, env);
    const machine = machines.find((each) => each.id.slice(0, MACHINE_DIGITS) === machinePrefix);
    if (!machine || id === "") return messageResponse(NOT_FROM_LIST);
    const [session] = text === "" ? await sessionsOn(machine.id, interaction, env, id) : [];
    // It always opens a new thread, so inside a thread it acts as if it had been used in the parent channel.
    return sendMessage({ ...interaction, inThread: false, channelId: parentId }, env, {
      kind: "prompt",
      ...(text === "" ? { text: session?.name ?? "A session from the terminal", job: createJob(jobs.open, {}) } : {}),
      placement: { parentId, target: { machineId: machine.id, project: null }, origin: { kind: "terminal", id } },
    });
  },
};

/** The worker saves a copy of the history under the job's id, and a new thread then starts from that copy. */
const fork: Command = {
  definition: {
    name: "fork",
    description: "Open a new thread on a copy of this session. A run here goes on",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "prompt",
        description: "The new thread's first message",
        max_length: PROMPT_LIMIT,
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "from",
        description: "Go back to just before this message",
        autocomplete: true,
      },
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, coreContract.queries.messages),
  async run(interaction, env) {
    const { text: prompt, parentId } = interaction;
    if (parentId === null) return messageResponse(refusals.noThreadsInDm);
    return sendJob(interaction, env, `/fork ${prompt}`, jobs.fork, {
      before: textOption(interaction, "from"),
      prompt,
    });
  },
};

/** The threads that have to be opened, until the Hub has stored them. */
class Forks {
  readonly #thread: FeatureThread;
  readonly #rows: Table<Opening>;
  readonly #calls: RetryingCalls;

  constructor(thread: FeatureThread) {
    this.#thread = thread;
    this.#rows = thread.engine.ledger.table("forks", openingSchema);
    this.#calls = new RetryingCalls(thread.engine);
  }

  /** `message` is that of a `fork` job that has been carried out. */
  add({ id, author, job, placement }: InboxMessage): void {
    const { assignment, placement: own } = this.#thread.assignment.value;
    const prompt = inputOf(jobs.fork, job)?.prompt;
    if (prompt === undefined || !assignment || !placement?.parentId) return;
    const { parentId } = placement;
    const firstMessage: MessageContent = {
      id,
      kind: "prompt",
      author,
      ...(prompt === ""
        ? { text: `Fork of ${own?.title ?? "a thread"}`, job: createJob(jobs.open, {}) }
        : { text: prompt }),
      placement: { parentId, target: { machineId: assignment.machineId, project: null }, origin: { kind: "fork", id } },
    };
    this.#rows.put(id, {
      firstMessage,
      channelId: parentId,
      reply: null,
      forkedFrom: this.#thread.channel.value.threadId,
    });
  }

  /** Returns the next wake-up time. */
  advance(): number {
    const byId = new Map(this.#rows.all().map((opening) => [opening.firstMessage.id, opening]));
    return this.#calls.runEach(byId, (call, opening) =>
      call.run(
        (done) => this.#thread.callHub(Openings<unknown>, (openings) => openings.open(opening), done),
        () => this.#rows.delete(opening.firstMessage.id),
      ),
    );
  }
}

export const history = defineEdgeFeature(contract, {
  commands: [compact, exportCommand, fork, resume],
  jobs: {
    compact: { status: ({ tokens }) => `Compacted from ${formatTokens(tokens)}` },
    export: {
      status: () => "Done",
      post: ({ upload }) => postWithFile(normalMessage("The session so far. Open the file in a browser."), upload),
    },
    open: {
      status: ({ messages }) => `Opened, with ${pluralize(messages, "earlier message")}`,
      post: ({ lastAnswer }) =>
        lastAnswer === "" ? null : { body: quietMessage(`pi last said:\n${fitMarkdown(lastAnswer, 1_900)[0]}`) },
    },
    fork: { status: () => "Done", onResult: (thread, _result, message) => thread.use(Forks).add(message) },
  },
  thread: { advance: (thread) => thread.use(Forks).advance() },
});
