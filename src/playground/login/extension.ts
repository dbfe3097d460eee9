/** The pi extension that registers the stand-in as a model provider. */
import { LOGIN_MODEL_NAME } from "../sample/stops.ts";

export const PROVIDER_NAME = "Playground AI";

/** The source of a single file, because pi loads it from its own folder, outside the package. */
export function extensionSource(url: string): string {
  return `const url = ${JSON.stringify(url)};

async function post(path, body, signal) {
  const response = await fetch(url + path, { method: "POST", body: JSON.stringify(body), signal });
  const json = await response.json();
  if (!response.ok) throw new Error(json.error);
  return json;
}

async function login({ onSelect, onDeviceCode, onAuth, onManualCodeInput, signal }) {
  const options = [
    { id: "device", label: "Enter a code on a page" },
    { id: "paste", label: "Paste a code from a page" },
  ];
  if ((await onSelect({ message: "How do you want to sign in?", options })) === "device") {
    const { userCode } = await post("/device", {}, signal);
    onDeviceCode({ userCode, verificationUri: url + "/activate" });
    return post("/device/token", { userCode }, signal);
  }
  onAuth({ url: url + "/authorize" });
  const pasted = await onManualCodeInput();
  return post("/token", { code: URL.parse(pasted)?.searchParams.get("code") ?? pasted }, signal);
}

export default function register(pi) {
  pi.registerProvider("playground", {
    name: ${JSON.stringify(PROVIDER_NAME)},
    baseUrl: url + "/v1",
    api: "openai-completions",
    apiKey: "$PLAYGROUND_API_KEY",
    oauth: {
      name: ${JSON.stringify(PROVIDER_NAME)},
      login,
      refreshToken: ({ refresh }, signal) => post("/token", { code: refresh }, signal),
      getApiKey: ({ access }) => access,
    },
    models: [
      {
        id: "scripted-with-login",
        name: ${JSON.stringify(LOGIN_MODEL_NAME)},
        reasoning: false,
        input: ["text", "image"],
        cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
        contextWindow: 128000,
        maxTokens: 16384,
      },
    ],
  });
}
`;
}
