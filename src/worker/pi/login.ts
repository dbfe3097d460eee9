/** Runs pi's own provider login, which saves the credential in pi's folder as its terminal does. */
import { EventEmitter, on } from "node:events";
import type { AgentSessionServices, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { describeError } from "../../protocol/text.ts";
import type { LoginCalls, LoginEvent, LoginMethod, LoginProvider } from "../session/login-calls.ts";

type Interaction = Parameters<ModelRuntime["login"]>[2];

/** Some providers list their models only to someone who is logged in. pi's terminal waits this long for that list. */
const CATALOG_TIMEOUT_MS = 15_000;

/** `load` is called at most once, because a helper serves one login. */
export function createLoginCalls(load: () => Promise<AgentSessionServices>): LoginCalls {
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

  async function logIn(providerId: string, type: LoginMethod["type"]): Promise<void> {
    const { modelRuntime, settingsManager } = await services();
    await modelRuntime.login(providerId, type, interaction, {
      getDeviceId: () => settingsManager.getOrCreateDeviceId(),
    });
    const signal = AbortSignal.timeout(CATALOG_TIMEOUT_MS);
    await Promise.allSettled([modelRuntime.refresh({ providers: [providerId], signal }), settingsManager.flush()]);
    await modelRuntime.settleCredentialWrites();
  }

  return {
    listLoginProviders: async () => listProviders((await services()).modelRuntime),
    async startLogin(providerId, type): Promise<void> {
      logIn(providerId, type).then(
        () => emit({ kind: "done" }),
        (error: unknown) => emit({ kind: "failed", cause: describeError(error) }),
      );
    },
    nextLoginEvent: async () => ((await events.next()).value as [LoginEvent])[0],
    answerLogin: async (text) => onAnswer(text),
  };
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
