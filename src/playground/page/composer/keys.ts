/** Whether Enter should submit. Shift+Enter inserts a new line, and an IME uses Enter to confirm its composition. */
export function isPlainEnter({ key, shiftKey, isComposing }: KeyboardEvent): boolean {
  return key === "Enter" && !shiftKey && !isComposing;
}
