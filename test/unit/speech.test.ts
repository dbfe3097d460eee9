import assert from "node:assert/strict";
import { test } from "node:test";
import { hasSpeech } from "../../src/worker/supervisor/transcribe.ts";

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
