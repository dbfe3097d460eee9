/** The form in which a search compares text. The edge folds the words, and a worker the conversations. */

/** Latin letters with accents, a phone's curly apostrophes, and spaces that do not break. */
const VARIANT = /[\u00c0-\u024f\u1e00-\u1eff‘’\u00a0\u202f]/g;
const PLAIN: Readonly<Record<string, string>> = { "‘": "'", "’": "'", "\u00a0": " ", "\u202f": " " };

/** Removes letter case and accents. `text` must be in Unicode's composed form, and every character keeps its index. */
export function fold(text: string): string {
  return text.replace(VARIANT, (variant) => PLAIN[variant] ?? variant.normalize("NFD").charAt(0)).toLowerCase();
}
