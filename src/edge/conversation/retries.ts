/**
 * If the response to a command never reaches the chat, the person is told that it failed, and sends it again under a new
 * id. Before an identical message is stored, its sender must therefore find out what became of the earlier response.
 */
import type { IdempotencyLog } from "../runtime/idempotency.ts";
import type { CommandReply, MessageContent } from "./message.ts";

export type RetryResult =
  /** Nothing was stored. Send the message again, with `earlier` set in its reply. */
  | { readonly kind: "possible-retry"; readonly id: string; readonly token: string }
  /** The earlier message is stored, so this one was not. */
  | { readonly kind: "retry" };

interface Delivery<Result, Response> {
  readonly message: MessageContent;
  readonly reply: CommandReply | null;
  readonly store: () => Result;
  readonly respond: (result: Result | RetryResult) => Response;
}

export function storeOnce<Result extends { readonly kind: string }, Response>(
  log: IdempotencyLog<Response>,
  now: number,
  { message, reply, store, respond }: Delivery<Result, Response>,
): Response {
  const fingerprint = fingerprintOf(message);
  const alike = reply && !reply.earlier && log.findAlike(message.id, fingerprint, now);
  if (alike) return respond({ kind: "possible-retry", ...alike });
  let hasArrived = false;
  const response = log.once(message.id, now, () => {
    const result = reply?.earlier === "lost" ? ({ kind: "retry" } as const) : store();
    hasArrived = result.kind === "stored" || result.kind === "retry";
    return respond(result);
  });
  if (reply && hasArrived) log.mark(message.id, { fingerprint, token: reply.token });
  return response;
}

/** A file that is attached again gets a new id, so its name and size stand for it. */
function fingerprintOf(message: MessageContent): string {
  const { author, kind, text, quote, job, attached, placement, model, base, from } = message;
  return JSON.stringify([
    author.id,
    kind,
    text,
    quote?.text,
    job,
    placement,
    attached?.files.map(({ name, size }) => [name, size]),
    ...(model || base ? [model, base] : []),
    ...(from ? [from] : []),
  ]);
}
