import { describeError } from "../../protocol/text.ts";

export function logError(error: unknown): void {
  console.error(describeError(error));
}
