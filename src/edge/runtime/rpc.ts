/** Calls to Durable Objects, typed by an interface so that a caller does not depend on the object's class. */
import { sleep } from "./timers.ts";

export type Stub<Api> = {
  readonly [Name in keyof Api]: Api[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
} & { fetch(url: string, init: RequestInit): Promise<Response> };

export interface Namespace<Api> {
  getByName(name: string): Stub<Api>;
}

const ATTEMPTS = 3;

/** Every method of our objects is safe to repeat. A stub that has thrown is unusable, so each attempt gets a new one. */
export async function callObject<Api, T>(
  namespace: Namespace<Api>,
  name: string,
  call: (stub: Stub<Api>) => Promise<T>,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call(namespace.getByName(name));
    } catch (error) {
      const { retryable, overloaded } = error as { retryable?: boolean; overloaded?: boolean };
      if (!retryable || overloaded || attempt === ATTEMPTS) throw error;
      await sleep(50 * attempt);
    }
  }
}
