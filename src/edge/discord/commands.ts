/** The core's own commands, buttons, menus and forms, declared like those of a feature. */
import { type APIApplicationCommandOption, ApplicationCommandOptionType } from "discord-api-types/v10";
import { ContributionPoint } from "../../protocol/contract.ts";
import { coreContract } from "../../protocol/core-contract.ts";
import type { DialogButton } from "../../protocol/dialogs.ts";
import { PROMPT_LIMIT } from "../../protocol/fields.ts";
import type { DialogAction } from "../conversation/dialogs.ts";
import { goOn } from "../conversation/endings.ts";
import { Machines } from "../hub/machines.ts";
import { withTimeout } from "../runtime/timeouts.ts";
import { callGateway, callHub, type Env } from "./env.ts";
import { type Command, defineEdgeFeature, type InteractionHandler, messageDeferral } from "./feature.ts";
import { type Interaction, textOption } from "./interactions/interaction.ts";
import {
  autocompleteFromMachine,
  autocompleteProjects,
  projectOption,
  queryMachine,
  sendAction,
  sendMessage,
} from "./interactions/send.ts";
import { type InteractionResponse, messageResponse, privateMessage, withWarning } from "./render/body.ts";
import { dialogButtons, messageButtons } from "./render/controls.ts";
import { echo, escapeLine } from "./render/format.ts";
import { refusals } from "./render/problems.ts";
import { mismatchWarning, renderMachines } from "./render/status.ts";

/**
 * The boolean options that features add to `/pi`. Those that were given are in the message's `options`. They apply to a
 * whole run, so a message that has one waits for the current run to end.
 */
export const runOptions = new ContributionPoint<APIApplicationCommandOption>();

const pi: Command = {
  moreOptions: runOptions,
  definition: {
    name: "pi",
    description: "Give pi a task, or steer the one that it is on",
    options: [
      ...promptOptions("What pi should do"),
      projectOption,
      {
        type: ApplicationCommandOptionType.Boolean,
        name: "worktree",
        description:
          "Give a new thread its own repository and branch (the default). False works in the project's folder",
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "model",
        description: "Change to this model first",
        autocomplete: true,
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "base",
        description: "Start a new thread's worktree from this branch, freshly fetched",
        autocomplete: true,
      },
      {
        type: ApplicationCommandOptionType.String,
        name: "from",
        description: "Start a new thread from an issue or a pull request (a link or a number), or go on with a branch",
        max_length: 300,
        autocomplete: true,
      },
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) =>
    interaction.focused === "project"
      ? autocompleteProjects(interaction, env)
      : autocompleteFromMachine(
          interaction,
          env,
          coreContract.queries[interaction.focused === "model" ? "models" : "branches"],
        ),
  async run(interaction, env, features) {
    const [model, base, from] = ["model", "base", "from"].map((name) => textOption(interaction, name) || undefined);
    if (base && interaction.options.worktree === false) {
      const refusal = "`base` starts a worktree, so it cannot go with `worktree:False`. Leave one of them out.";
      return messageResponse(privateMessage(`${refusal}\n${echo(interaction.text)}`));
    }
    const given = runOptions.valuesIn(features).filter(({ name }) => name in interaction.options);
    const options = Object.fromEntries(given.map(({ name }) => [name, interaction.options[name] === true]));
    const timing = given.length > 0 ? ({ kind: "queued", options } as const) : ({ kind: "prompt" } as const);
    return sendMessage(interaction, env, { ...timing, model, base, from });
  },
};

/** `/status` is for when something is wrong, so it does not wait long for a machine that has gone silent. */
const BRANCH_WAIT_MS = 700;

/** The machine is asked for the branch, which can change without the thread, as when someone switches it in a terminal. */
async function threadStatus(interaction: Interaction, env: Env): Promise<InteractionResponse> {
  const query = queryMachine(interaction, env, coreContract.queries.branch, {});
  const outcome = await withTimeout(query, BRANCH_WAIT_MS);
  const branch = outcome?.kind === "ok" ? outcome.result.branch : undefined;
  const mismatch = outcome?.kind === "failed" ? outcome.mismatch : undefined;
  return warn(
    await sendAction(interaction, env, { kind: "status", branch }),
    mismatch ? mismatchWarning(mismatch) : null,
  );
}

function warn(response: InteractionResponse, warning: string | null): InteractionResponse {
  return response.kind === "message" ? messageResponse(withWarning(response.body, warning)) : response;
}

const status: Command = {
  definition: { name: "status", description: "Show what pi is doing, and what it has not read" },
  deferral: "private",
  async run(interaction, env) {
    const [response, warning] = await Promise.all([
      interaction.inThread
        ? threadStatus(interaction, env)
        : callHub(env, Machines)
            .list()
            .then((machines) => messageResponse(renderMachines(machines))),
      callGateway(env, (gateway) => gateway.warning()),
    ]);
    return warn(response, warning);
  },
};

const queue: Command = {
  definition: {
    name: "queue",
    description: "Hold a message until pi's current run ends",
    options: promptOptions("What pi should do afterwards"),
  },
  deferral: messageDeferral,
  run: (interaction, env) => sendMessage(interaction, env, { kind: "queued" }),
};

const stop: Command = {
  definition: { name: "stop", description: "Stop pi, and hand back what it has not read" },
  deferral: "public",
  run: (interaction, env) => sendAction(interaction, env, { kind: "stop", runId: null }),
};

const clear: Command = {
  definition: { name: "clear", description: "Stop pi, and start this thread's session afresh" },
  deferral: "public",
  run: (interaction, env) => sendAction(interaction, env, { kind: "clear" }),
};

function promptOptions(description: string): APIApplicationCommandOption[] {
  return [
    {
      type: ApplicationCommandOptionType.String,
      name: "prompt",
      description,
      required: true,
      max_length: PROMPT_LIMIT,
    },
    { type: ApplicationCommandOptionType.Attachment, name: "attachment", description: "An image or a file for pi" },
  ];
}

function messageAction(kind: "interrupt" | "open-edit-form" | "discard" | "stop-task"): InteractionHandler {
  return {
    deferral: "update",
    run: (interaction, env) => sendAction(interaction, env, { kind, messageId: interaction.target }),
  };
}

function groupAction(kind: "run-all" | "discard-all"): InteractionHandler {
  return {
    deferral: "update",
    run(interaction, env) {
      const [first = NaN, last = NaN] = interaction.target.split(".").map(Number);
      return sendAction(interaction, env, { kind, first, last });
    },
  };
}

/** Handles the Run button, and the form that Edit opens. Each sends a new message, with a receipt of its own. */
const resend: InteractionHandler = {
  deferral: "public",
  async run(interaction, env) {
    const { kind, target: messageId, text, reply } = interaction;
    if (kind === "modal" && text === "") return messageResponse(refusals.emptyPrompt);
    return sendAction(interaction, env, { kind: "resend", messageId, text: kind === "modal" ? text : null, reply });
  },
};

const onMessageButton = {
  stop: {
    deferral: "update",
    run: (interaction, env) => sendAction(interaction, env, { kind: "stop", runId: interaction.target }),
  },
  interrupt: messageAction("interrupt"),
  "stop-task": messageAction("stop-task"),
  run: resend,
  edit: messageAction("open-edit-form"),
  discard: messageAction("discard"),
  "go-on": {
    deferral: "update",
    run: (interaction, env) => sendAction(interaction, env, { kind: "go-on", offerId: interaction.target }),
  },
  "run-all": groupAction("run-all"),
  "discard-all": groupAction("discard-all"),
  answer: {
    deferral: "update",
    run(interaction, env) {
      const [, dialogId = "", editedAt, messageId = ""] = /^(\d+)\.(\d+)\.(.*)$/s.exec(interaction.target) ?? [];
      return sendAction(interaction, env, { kind: "use-as-answer", dialogId, editedAt: Number(editedAt), messageId });
    },
  },
  drop: {
    deferral: "public",
    run: (interaction, env) =>
      sendAction(interaction, env, { kind: "drop", offerId: interaction.target, reply: interaction.reply }),
  },
} satisfies Record<string, InteractionHandler>;

function dialogAction(actionOf: (interaction: Interaction) => DialogAction): InteractionHandler {
  return {
    deferral: "update",
    run: (interaction, env) => sendAction(interaction, env, actionOf(interaction)),
  };
}

function decide(button: DialogButton): InteractionHandler {
  return dialogAction(({ target, text }) => ({ kind: "decide", dialogId: target, decision: { button, text } }));
}

const openForm = dialogAction(({ target }) => ({ kind: "open-dialog-form", dialogId: target }));

const turnPage = dialogAction(({ target }) => {
  const [dialogId = "", page] = target.split(".");
  return { kind: "turn-page", dialogId, page: Number(page) };
});

const onDialogButton = {
  yes: decide("yes"),
  no: decide("no"),
  cancel: decide("cancel"),
  once: decide("once"),
  always: decide("always"),
  more: decide("more"),
  halt: decide("halt"),
  trust: decide("trust"),
  distrust: decide("distrust"),
  later: decide("later"),
  install: decide("install"),
  never: decide("never"),
  retry: decide("retry"),
  skip: decide("skip"),
  unsandboxed: decide("unsandboxed"),
  write: openForm,
  deny: openForm,
  previous: turnPage,
  next: turnPage,
} satisfies Record<string, InteractionHandler>;

const onDialogMenu = { pick: decide("pick") };

/** The Answer and Deny buttons open a form, and submitting that form makes the decision. */
const onForm = { edit: resend, write: decide("write"), deny: decide("deny") };

export const coreFeature = defineEdgeFeature(coreContract, {
  commands: [pi, queue, stop, clear, status],
  buttons: { ...messageButtons, ...dialogButtons },
  onButton: { ...onMessageButton, ...onDialogButton },
  onMenu: onDialogMenu,
  onForm,
  jobs: { drop: { status: ({ dropped }) => `pi goes on without ${escapeLine(dropped, 300)}`, onResult: goOn } },
});
