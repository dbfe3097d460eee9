/** `/login`: passes the prompts of pi's own login to the owner, and the answers back. */
import { type Choice, filterChoices, matchingChoices, resolveChoice } from "../../../protocol/choices.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { defineSupervisorFeature, type Supervisor } from "../../../worker/feature-api/supervisor.ts";
import { registerSecrets } from "../../../worker/secrets/known.ts";
import { describeProviderError } from "../../../worker/session/endings.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import { LINK_LIMIT } from "../../operations/contract.ts";
import { type Operation, operationsOf } from "../../operations/worker/api.ts";
import { contract } from "../contract.ts";
import type { LoginCalls, LoginEvent, LoginProvider } from "./calls.ts";

/** Discord lets a private reply be edited for 15 minutes after the last press, so the reply can still say that it ended. */
const IDLE_MINUTES = 13;
/** Discord sends a query for each keystroke, and each list of the providers takes a process of pi. */
const PROVIDERS_CACHE_MS = 15_000;
const PROVIDERS_TIMEOUT_MS = 30_000;
/** The answer to a prompt for a company's server. It is no secret, and the next link contains it. */
const ADDRESS = /^(https?:\/\/)?[a-z\d-]{1,40}(\.[a-z\d-]{1,40})*\.[a-z]{2,12}(:\d+)?\/?$/;

interface LoginPorts {
  /** Runs `use` with a helper process, which is ended when `signal` aborts. */
  withHelper<T>(use: (calls: LoginCalls) => Promise<T>, signal: AbortSignal): Promise<T>;
  /** Resolves with the model that a new session now gets, or null if pi has none. */
  onLoggedIn(providerId: string): Promise<string | null>;
}

export const login = defineSupervisorFeature(contract, {
  queries: {
    providers: async ({ typed }, supervisor) =>
      matchingChoices((await loginOf(supervisor).listProviders()).map(providerChoice), typed),
    login: ({ operationId, provider }, supervisor) =>
      operationsOf(supervisor).start(operationId, (operation) => loginOf(supervisor).logIn(provider, operation)),
  },
});

const loginOf = oncePer((supervisor: Supervisor) => {
  const ports: LoginPorts = {
    withHelper: (use, signal) => supervisor.withHelper((call) => use(remoteCalls<LoginCalls>(call)), signal),
    onLoggedIn(provider) {
      supervisor.log.info({ provider }, "A login was saved.");
      return supervisor.checkModel();
    },
  };
  return { logIn: createLoginHandler(ports), listProviders: createProviderList(ports) };
});

function createProviderList(ports: LoginPorts): () => Promise<LoginProvider[]> {
  let providers: Promise<LoginProvider[]> | null = null;
  return () => {
    if (providers) return providers;
    providers = ports.withHelper((calls) => calls.listLoginProviders(), AbortSignal.timeout(PROVIDERS_TIMEOUT_MS));
    void Promise.allSettled([providers]).then(() => setTimeout(() => (providers = null), PROVIDERS_CACHE_MS).unref());
    return providers;
  };
}

function providerChoice({ id, name, isLoggedIn }: LoginProvider): Choice {
  return { name: isLoggedIn ? `${name} (logged in)` : name, value: id };
}

export function createLoginHandler(ports: LoginPorts): (typed: string, operation: Operation) => Promise<string> {
  let latest: Operation | undefined;
  return async (typed, operation) => {
    // Two logins could need the same local port for their redirects.
    latest?.cancel("A newer /login has replaced this one.");
    latest = operation;
    operation.show({ title: "Log in" });
    const expire = (): void => operation.cancel(`Nothing happened for ${IDLE_MINUTES} minutes. Use /login again.`);
    let idleTimer: NodeJS.Timeout | undefined;
    const restartTimer = (): void => {
      clearTimeout(idleTimer);
      // An answer can be confirmed after the login has ended, and its timer must not keep the worker alive.
      idleTimer = setTimeout(expire, IDLE_MINUTES * 60_000).unref();
    };
    restartTimer();
    const { provider, warnings } = await ports
      .withHelper(async (calls) => {
        const chosen = await chooseProvider(await calls.listLoginProviders(), typed, operation);
        restartTimer();
        operation.show({ title: `Log in to ${chosen.name}` });
        const labels = chosen.methods.map(({ label }) => label);
        const method = chosen.methods[labels.length > 1 ? await operation.askChoice("How do you log in?", labels) : 0];
        restartTimer();
        await calls.startLogin(chosen.id, method?.type ?? "api_key");
        return { provider: chosen, warnings: await relayEvents(calls, operation, restartTimer) };
      }, operation.signal)
      .finally(() => clearTimeout(idleTimer));
    operation.show({ text: "Checking the models", link: undefined, code: undefined });
    const model = await ports.onLoggedIn(provider.id);
    const outcome =
      model === null
        ? `The login is saved, but pi has no model that it can use with it. Use /login for another provider.`
        : `Logged in. New threads use ${model}, and /model changes a thread's. Waiting messages start now; one that failed needs its button pressed.`;
    return [outcome, ...warnings.map((warning) => `⚠ ${warning}`)].join("\n");
  };
}

async function chooseProvider(
  all: readonly LoginProvider[],
  typed: string,
  operation: Operation,
): Promise<LoginProvider> {
  const choices = all.map((provider) => ({ ...providerChoice(provider), provider }));
  const named = typed === "" ? undefined : resolveChoice(choices, typed);
  if (named) return named.provider;
  // What was typed is not quoted, because it may be a key that was pasted in the wrong place.
  const matches = filterChoices(choices, typed);
  const offered = matches.length > 0 ? matches : choices;
  const question = matches.length > 0 ? "Which provider?" : "pi has no provider of that name. Which one do you mean?";
  const picked =
    offered[
      await operation.askChoice(
        question,
        offered.map(({ name }) => name),
      )
    ];
  if (!picked) throw new Error("pi has no provider with a login.");
  return picked.provider;
}

/** Resolves with its warnings when the login is saved. Events keep coming while a prompt is open, and may withdraw it. */
async function relayEvents(calls: LoginCalls, operation: Operation, onAnswer: () => void): Promise<string[]> {
  const pasted: string[] = [];
  // A provider's error may quote what it was sent, and `redact` leaves short secrets alone.
  const hide = (text: string): string => pasted.reduce((result, each) => result.replaceAll(each, "[hidden]"), text);
  let prompt = new AbortController();
  let notice = "";

  async function answer(event: Extract<LoginEvent, { kind: "prompt" }>, withdrawn: AbortSignal): Promise<string> {
    const question = hide([notice, event.text].filter(Boolean).join("\n"));
    notice = "";
    if (event.options) {
      const labels = event.options.map(({ label }) => label);
      return event.options[await operation.askChoice(question, labels, withdrawn)]?.id ?? "";
    }
    let text = unquoted(await operation.askText(question, withdrawn));
    while (text === "" && event.isSecret)
      text = unquoted(await operation.askText(`That was empty. ${question}`, withdrawn));
    const secrets = event.isSecret || !ADDRESS.test(text) ? secretsIn(text) : [];
    registerSecrets(secrets.map((secret) => ["secret", secret]));
    pasted.push(...secrets);
    return text;
  }

  for (;;) {
    const event = await calls.nextLoginEvent();
    if (event.kind !== "notice") prompt.abort();
    switch (event.kind) {
      case "notice":
        if (event.link && event.link.length > LINK_LIMIT)
          throw new Error("The provider's link is too long for Discord. Use /login in pi on the machine.");
        notice = hide(event.text);
        operation.show({ text: notice, ...(event.link && { link: event.link, code: event.code }) });
        break;
      case "prompt":
        prompt = new AbortController();
        // A prompt that is withdrawn or cancelled gets no answer, and the loop sees why.
        void answer(event, prompt.signal)
          .then((text) => calls.answerLogin(text))
          .then(onAnswer, () => {});
        break;
      case "withdrawn":
        break;
      case "done":
        return (event.warnings ?? []).map(hide);
      case "failed":
        throw new Error(`The login failed: ${describeProviderError(hide(event.cause))}\nUse /login to try again.`);
    }
  }
}

function unquoted(text: string): string {
  return text
    .trim()
    .replace(/^(["'`])(.*)\1$/s, "$2")
    .trim();
}

/** The text, and the code inside it if it is a redirect's address or `CODE#STATE`. */
function secretsIn(text: string): string[] {
  const [, encoded] = /(?:^|[?&#])code=([^&#]+)/.exec(text) ?? /^([^#]+)#/.exec(text) ?? [];
  const decoded = encoded && new URLSearchParams(`code=${encoded}`).get("code");
  return [...new Set([text, encoded, decoded])].filter((each): each is string => (each?.length ?? 0) >= 4);
}
