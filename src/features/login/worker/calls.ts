/** How the supervisor drives pi's own login in a helper process. */

export interface LoginMethod {
  readonly type: "oauth" | "api_key";
  readonly label: string;
}

export interface LoginProvider {
  readonly id: string;
  readonly name: string;
  readonly isLoggedIn: boolean;
  readonly methods: readonly LoginMethod[];
}

export type LoginEvent =
  /** Something to show. A field that is absent stays as it was. */
  | { readonly kind: "notice"; readonly text: string; readonly link?: string | undefined; readonly code?: string }
  /** With `options`, the answer is the id of one. `isSecret` is false if pi does not say what the text is for. */
  | {
      readonly kind: "prompt";
      readonly text: string;
      readonly isSecret: boolean;
      readonly options?: readonly { readonly id: string; readonly label: string }[];
    }
  /** The open prompt needs no answer any more, as when a browser on the machine has completed the login. */
  | { readonly kind: "withdrawn" }
  /** `warnings` are sentences about the login that was saved. */
  | { readonly kind: "done"; readonly warnings?: readonly string[] }
  | { readonly kind: "failed"; readonly cause: string };

export interface LoginCalls {
  /** The providers that have a login, the most likely choices first. */
  listLoginProviders(): Promise<LoginProvider[]>;
  startLogin(providerId: string, type: LoginMethod["type"]): Promise<void>;
  /** Resolves with each event once, in order. The last is `done` or `failed`. */
  nextLoginEvent(): Promise<LoginEvent>;
  answerLogin(text: string): Promise<void>;
}
