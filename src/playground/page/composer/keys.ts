/** Shift makes a new line, and an input method uses Enter for itself. */
export function isPlainEnter({ key, shiftKey, isComposing }: KeyboardEvent): boolean {
  return key === "Enter" && !shiftKey && !isComposing;
}
