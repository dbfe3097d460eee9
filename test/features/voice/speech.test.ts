import assert from "node:assert/strict";
import { test } from "node:test";
import { promptText } from "../../../src/edge/conversation/prompt.ts";
import { renderFinalReceipt } from "../../../src/edge/discord/render/receipt.ts";
import { hasSpeech } from "../../../src/features/voice/supervisor.ts";
import { threadHooks, withDetails } from "../../support/edge-features.ts";

test("a transcript that only describes sounds, or that Whisper makes up for silence, has no speech", () => {
  for (const text of [
    "",
    "[BLANK_AUDIO]",
    " [ Silence ]\n[Music] ",
    "(wind blowing).",
    "*coughs*",
    "♪ la la ♪",
    "♪♪♪",
    "<|nospeech|>",
    "（音楽）",
    "【拍手】",
    "...",
    ">> [INAUDIBLE]",
    "you",
    "Thanks for watching!",
    "Subtitles by the Amara.org community",
  ])
    assert.equal(hasSpeech(text), false, text);
  for (const text of ["No.", "2", "[cough] run the tests", "call main()", "Thank you", "запусти тесты", "停止"])
    assert.equal(hasSpeech(text), true, text);
});

test("pi and the speaker are told of a secret that was hidden in a transcript, and pi of one in `tiller send`", () => {
  const typed = { id: "1", author: { id: "2", name: "ann" }, text: "use [hidden]", state: { kind: "read" } };
  const spoken = { ...typed, voice: "transcribed" };
  assert.equal(promptText(typed, threadHooks), typed.text);
  for (const message of [spoken, { ...typed, trigger: { kind: "machine" } }])
    assert.match(promptText(message, threadHooks), /may mark a secret/);
  assert.doesNotMatch(promptText({ ...spoken, text: "use tabs" }, threadHooks), /secret/);
  assert.match(renderFinalReceipt(withDetails(spoken), spoken.state).content, /hidden, from pi too$/);
});
