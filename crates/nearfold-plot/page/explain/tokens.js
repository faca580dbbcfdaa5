// Cuts text into words, by the rule of `markers/tokens.rs` in nearfold-cells, which says why.

const UNSPACED = String.raw`\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\u{20000}-\u{3ffff}`;
const LETTER = String.raw`\p{Alphabetic}\p{N}\u0300-\u036f\u200c\u0900-\u0963\u0971-\u0df3\u0e47-\u0e4e`;
const RUNS = new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[${LETTER}]){2,}`, "gu");

/** @param {string} text @param {(word: string) => void} visit */
export function forEachWord(text, visit) {
  for (const [run, unspaced] of text.toLowerCase().matchAll(RUNS)) {
    if (!unspaced) {
      if (/\p{Alphabetic}/u.test(run)) visit(run);
      continue;
    }
    const characters = [...run];
    if (characters.length === 1) visit(run);
    for (let at = 1; at < characters.length; at++) visit(characters[at - 1] + characters[at]);
  }
}
