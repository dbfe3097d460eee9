/** Runs pi's own provider login, which saves the credential in pi's folder as its terminal does. */
import { EventEmitter, on } from "node:events";
import type { AgentSessionServices, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { describeError } from "../../../protocol/text.ts";
import { defineSessionFeature } from "../../../worker/feature-api/session.ts";
import { loadProjectServices } from "../../../worker/pi/services.ts";
import { classifyError, describeProviderError } from "../../../worker/session/endings.ts";
import { contract } from "../contract.ts";
import type { LoginCalls, LoginEvent, LoginMethod, LoginProvider } from "./calls.ts";

type Interaction = Parameters<ModelRuntime["login"]>[2];

/** Some providers list their models only to someone who is logged in. pi's terminal waits this long for that list. */
const CATALOG_TIMEOUT_MS = 15_000;

/** pi's terminal warns of this too, but does not export its text. */
const EXTRA_USAGE_WARNING =
  "With a Claude subscription, pi's requests draw from your extra usage and are billed per token, not from your plan's limits. See https://claude.ai/settings/usage.";

/** `load` is called at most once, because a helper serves one login. */
function createLoginCalls(load: () => Promise<AgentSessionServices>): LoginCalls {
  let loading: Promise<AgentSessionServices> | undefined;
  const services = (): Promise<AgentSessionServices> => (loading ??= load());
  const emitter = new EventEmitter();
  const events = on(emitter, "event");
  const emit = (event: LoginEvent): void => void emitter.emit("event", event);
  let onAnswer = (_text: string): void => {};

  const interaction: Interaction = {
    notify: (event) => emit(toNotice(event)),
    prompt: (prompt) =>
      new Promise((resolve, reject) => {
        prompt.signal?.throwIfAborted();
        const withdraw = (): void => {
          emit({ kind: "withdrawn" });
          reject(new Error("Login cancelled"));
        };
        prompt.signal?.addEventListener("abort", withdraw);
        onAnswer = (text) => {
          prompt.signal?.removeEventListener("abort", withdraw);
          resolve(text);
        };
        emit(toPrompt(prompt));
      }),
  };

  async function logIn(providerId: string, type: LoginMethod["type"]): Promise<string[]> {
    const { modelRuntime, settingsManager } = await services();
    const tried = type === "api_key" ? await tryKey(modelRuntime, providerId, interaction) : undefined;
    const credential = await modelRuntime.login(providerId, type, tried?.replay ?? interaction, {
      getDeviceId: () => settingsManager.getOrCreateDeviceId(),
    });
    const signal = AbortSignal.timeout(CATALOG_TIMEOUT_MS);
    await Promise.allSettled([modelRuntime.refresh({ providers: [providerId], signal }), settingsManager.flush()]);
    await modelRuntime.settleCredentialWrites();
    const isSubscription = credential.type === "oauth" || credential.key?.startsWith("sk-ant-oat");
    const warnsOfExtraUsage =
      providerId === "anthropic" && isSubscription && settingsManager.getWarnings().anthropicExtraUsage !== false;
    return [...(tried?.warning ? [tried.warning] : []), ...(warnsOfExtraUsage ? [EXTRA_USAGE_WARNING] : [])];
  }

  return {
    listLoginProviders: async () => listProviders((await services()).modelRuntime),
    async startLogin(providerId, type): Promise<void> {
      logIn(providerId, type).then(
        (warnings) => emit({ kind: "done", warnings }),
        (error: unknown) => emit({ kind: "failed", cause: describeError(error) }),
      );
    },
    nextLoginEvent: async () => ((await events.next()).value as [LoginEvent])[0],
    answerLogin: async (text) => onAnswer(text),
  };
}

/**
 * Asks for an API key and tries it. pi's login saves a key as soon as it has one, so the provider's questions are asked
 * here first, and `replay` gives pi the same answers. Throws if the key is not to be saved.
 */
async function tryKey(
  runtime: ModelRuntime,
  providerId: string,
  interaction: Interaction,
): Promise<{ readonly replay: Interaction; readonly warning: string | undefined }> {
  const answers: string[] = [];
  const credential = await runtime.getProvider(providerId)?.auth.apiKey?.login?.({
    ...interaction,
    signal: new AbortController().signal,
    async prompt(prompt) {
      const answer = await interaction.prompt(prompt);
      answers.push(answer);
      return answer;
    },
  });
  const replay: Interaction = { notify() {}, prompt: async (prompt) => answers.shift() ?? interaction.prompt(prompt) };
  interaction.notify({ type: "progress", message: "Trying the key" });
  const verdict = credential ? await checkKey(runtime, providerId, credential) : null;
  if (verdict?.kind === "accepted") return { replay, warning: verdict.warning };
  if (verdict?.kind === "refused")
    throw new Error(`the provider refused that key, so nothing was changed. It said: ${verdict.cause}`);
  const hasLogin = runtime.hasConfiguredAuth(providerId);
  if (verdict || hasLogin) {
    const message = `The key could not be checked. ${verdict?.cause ?? "pi has no request to try it with."}`;
    const options = [
      { id: "save", label: hasLogin ? "Replace the current login" : "Save it anyway" },
      { id: "cancel", label: hasLogin ? "Keep the current login" : "Do not save it" },
    ];
    if ((await interaction.prompt({ type: "select", message, options })) !== "save")
      throw new Error("the key was not saved, and nothing was changed.");
  }
  return { replay, warning: "The key was not checked. If it is wrong, the next run says so." };
}

/** Those with a saved login come first, since it may have expired; then the user's own, and then those with accounts. */
function listProviders(runtime: ModelRuntime): LoginProvider[] {
  const registered = runtime.getRegisteredProviderIds();
  const rank = ({ id, isLoggedIn, methods }: LoginProvider): number =>
    isLoggedIn ? 0 : registered.includes(id) ? 1 : methods[0]?.type === "oauth" ? 2 : 3;
  return runtime
    .getProviders()
    .map(({ id, name, auth: { oauth, apiKey } }): LoginProvider => {
      const methods: LoginMethod[] = [];
      if (oauth) methods.push({ type: "oauth", label: oauth.loginLabel ?? "Sign in with an account" });
      if (apiKey?.login) methods.push({ type: "api_key", label: "Use an API key" });
      return { id, name, methods, isLoggedIn: runtime.getProviderAuthStatus(id).source === "stored" };
    })
    .filter(({ methods }) => methods.length > 0)
    .sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
}

function toNotice(event: Parameters<Interaction["notify"]>[0]): LoginEvent {
  switch (event.type) {
    case "auth_url":
      return { kind: "notice", text: event.instructions ?? "Sign in on this page.", link: event.url };
    case "device_code":
      return {
        kind: "notice",
        text: "Open this page, and enter the code.",
        link: event.verificationUri,
        code: event.userCode,
      };
    case "info":
      return { kind: "notice", text: event.message, link: event.links?.[0]?.url };
    case "progress":
      return { kind: "notice", text: event.message };
  }
}

function toPrompt(prompt: Parameters<Interaction["prompt"]>[0]): LoginEvent {
  if (prompt.type === "select") {
    const options = prompt.options.map(({ id, label }) => ({ id, label }));
    return { kind: "prompt", text: prompt.message, isSecret: false, options };
  }
  // The provider redirects to a server on the machine, which a phone's browser cannot reach.
  const hint =
    prompt.type === "manual_code"
      ? "\nIf the browser ends on a page that does not load, paste that page's address."
      : "";
  return { kind: "prompt", text: prompt.message + hint, isSecret: prompt.type !== "text" };
}

export const login = defineSessionFeature(contract, {
  calls: ({ projects, agentDir, children }) =>
    createLoginCalls(() => loadProjectServices(projects[0].folder, agentDir, children.familyFolder)),
});

const TIMEOUT_MS = 20_000;
/** An account may have no access to some of the provider's models, or the provider may have retired them. */
const MODELS_TRIED = 3;

interface KeyCredential {
  readonly key?: string | undefined;
  readonly env?: Record<string, string> | undefined;
}

/**
 * Tries an API key on its provider before it is saved, because saving replaces a login that may work. Returns null if
 * there is nothing to try: the provider lists no model yet, or the login is not a plain key.
 */
async function checkKey(
  runtime: ModelRuntime,
  providerId: string,
  { key, env }: KeyCredential,
): Promise<KeyVerdict | null> {
  // pi takes these for a command or a variable that gives the key.
  if (!key || /^[!$]/.test(key)) return null;
  const cheapest = runtime.getModels(providerId).toSorted((a, b) => a.cost.input - b.cost.input);
  const context = { messages: [{ role: "user" as const, content: "Say OK.", timestamp: Date.now() }] };
  const options = { apiKey: key, ...(env && { env }), maxTokens: 16, signal: AbortSignal.timeout(TIMEOUT_MS) };
  let verdict: KeyVerdict | null = null;
  for (const model of cheapest.slice(0, MODELS_TRIED)) {
    const { stopReason, errorMessage = "" } = await runtime.completeSimple(model, context, options);
    if (stopReason === "aborted") return { kind: "unknown", cause: "The provider did not answer in time." };
    verdict = stopReason === "error" ? classifyKeyError(errorMessage) : { kind: "accepted" };
    if (verdict.kind !== "unknown") break;
  }
  return verdict;
}

type KeyVerdict =
  | { readonly kind: "accepted"; readonly warning?: string }
  | { readonly kind: "refused" | "unknown"; readonly cause: string };

/** What the error of a trial request says about the API key with which it was made. */
export function classifyKeyError(text: string): KeyVerdict {
  const { reason, cause } = classifyError(text, Date.now());
  if (reason === "billing" || reason === "usage-limit") return { kind: "accepted", warning: cause };
  if (reason === "rate-limit") return { kind: "accepted" };
  // A 403 can also mean that a valid key may not use this one model.
  const isRefused = reason === "login" && /^\D{0,40}401\b|api.?key|unauthori[sz]ed|authenticat/i.test(text);
  return { kind: isRefused ? "refused" : "unknown", cause: describeProviderError(text) };
}
