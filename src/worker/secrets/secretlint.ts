/**
 * Finds providers' tokens with the rules that secretlint recommends. The rules are called directly, because secretlint's
 * engine is asynchronous, and what leaves the worker is filtered in order, as it is sent.
 */
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import type { Span } from "./spans.ts";

/**
 * `filter-comments` would let a text switch off its own findings, and `gcp` reads files. The others report a whole address
 * or a whole key, where forms.ts and private-keys.ts find the secret part, also in a text that was cut.
 */
const UNUSED_RULE = /-(filter-comments|gcp|privatekey|basicauth|database-connection-string)$/;
/** An account's id is no secret. The ranges of the other two are not those of the secret, which forms.ts finds. */
const UNUSED_FINDING = /^(AWSAccountID|AWSSecretAccessKey|PackageJSON_xOauthToken)$/;
/** Every token is within such a word. The rules are slow, so they are given only these. */
const CANDIDATE = /[\w+/=.:-]{20,}/g;

let found: Span[] = [];

const context: SecretLintRuleContext = {
  sharedOptions: {},
  createTranslator: () => (messageId) => ({ message: "", messageId: String(messageId), data: undefined }),
  report({ message, range }): void {
    if (!UNUSED_FINDING.test(message.messageId)) found.push(range);
  },
  ignore(): void {},
};

const handlers = rules
  .filter(({ meta }) => !UNUSED_RULE.test(meta.id))
  .map((rule) => rule.create(context, { enableIDScanRule: true }));

export function findProviderTokens(text: string): Span[] {
  const words = [...text.matchAll(CANDIDATE)].filter(([word]) => /[\dA-Z]/.test(word) || /[_-][a-z]{20}/.test(word));
  if (words.length === 0) return [];
  found = [];
  const content = words.map(([word]) => word).join("\n");
  for (const handler of handlers) void handler.file?.({ content, filePath: "text", ext: "" } as SecretLintSourceCode);
  let [index, offset] = [0, 0];
  return found
    .sort((a, b) => a[0] - b[0])
    .flatMap(([start, end]): Span[] => {
      for (let word = words[index]; word; word = words[++index]) {
        const { length } = word[0];
        if (start < offset + length)
          return [[word.index + start - offset, word.index + Math.min(length, end - offset)]];
        offset += length + 1;
      }
      return [];
    });
}
