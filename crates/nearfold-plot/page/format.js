// Numbers and text, as the page shows them.

const MOST_TICKS = 6;

/** @param {number} count */
export const counted = (count) => count.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const countOf = (count, noun) => `${counted(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} value */
export const rounded = (value) =>
  `${Math.abs(value) < 1e6 ? Number(value.toPrecision(6)) : Math.round(value)}`;

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** @param {string} text @param {number} length */
export const cut = (text, length) =>
  text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…` : text;

/**
 * Only none is 0%, and only all is 100%.
 * @param {number} share
 */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

/** @param {string[]} names @param {number} most */
export function listed(names, most) {
  const first = names
    .slice(0, most)
    .map((name) => cut(name, 40))
    .join(", ");
  return names.length > most ? `${first} and ${counted(names.length - most)} more` : first;
}

/**
 * Long names without the words that all of them start or end with, so that a narrow column shows how they differ.
 * @param {string[]} names @param {number} length What fits.
 */
export function distinguishing(names, length) {
  if (names.length < 2 || names.every((name) => name.length <= length)) return names;
  const words = names.map((name) => name.split(/(?<=[\s_./-])/));
  const fewest = words.reduce((least, own) => Math.min(least, own.length), Infinity);
  const isShared = (/** @type {number} */ at) => words.every((own) => own.at(at) === words[0].at(at));
  let [before, after] = [0, 0];
  while (before + 1 < fewest && isShared(before)) before++;
  while (before + after + 1 < fewest && isShared(-1 - after)) after++;
  return words.map((own) => {
    const kept = own.slice(before, own.length - after).join("");
    return `${before ? "…" : ""}${after ? `${kept.slice(0, -1)}…` : kept}`;
  });
}

/**
 * With its last digit at this power of ten.
 * @param {number} value @param {number} power
 */
export function toPower(value, power) {
  if (!Number.isFinite(power)) return rounded(value);
  const digits = clamp(Math.floor(Math.log10(Math.abs(value))) - power, 0, 16);
  const isPlain = power >= -5 && power <= 6;
  const text = isPlain ? value.toFixed(Math.max(-power, 0)) : value.toExponential(digits).replace("+", "");
  return (Number(text) === 0 && !isPlain ? "0" : text).replace(/^-(?=[0.]*$)/, "").replaceAll("-", "−");
}

/**
 * Multiples of 1, 2 or 5 times a power of ten, as in `src/scale.rs`, each with its place from 0 to 1.
 * @param {{ low: number, high: number }} scale
 * @param {number} most
 */
export function ticks({ low, high }, most = MOST_TICKS) {
  if (low === high) return [{ text: rounded(low), at: 0.5 }];
  const finest = high / most - low / most;
  const decade = Math.floor(Math.log10(finest));
  const multiple = [1, 2, 5].find((factor) => factor * 10 ** decade >= finest) ?? 10;
  const step = multiple * 10 ** decade;
  // The slack keeps a round end that a rounding error puts just outside.
  const slack = step * 1e-6;
  return Array.from({ length: most + 1 }, (_, count) => (Math.ceil((low - slack) / step) + count) * step)
    .filter((value) => value - slack <= high)
    .map((value) => ({
      text: toPower(value, decade + Number(multiple === 10)),
      at: (value / 2 - low / 2) / (high / 2 - low / 2),
    }));
}
