// Keeps the page responsive during long work, and tells assistive software whether any is left.

/** Milliseconds of work between two pauses. */
const TIME_SLICE = 80;

/** @type {Set<unknown>} */
const tasks = new Set();
let lastPause = 0;

/** @param {unknown} task @param {boolean} isBusy */
export function setBusy(task, isBusy) {
  if (isBusy) tasks.add(task);
  else tasks.delete(task);
  document.body.setAttribute("aria-busy", `${tasks.size > 0}`);
}

/** @param {unknown} task */
export const isBusyBeside = (task) => tasks.size > Number(tasks.has(task));

/** @template T @param {Promise<T>} work */
export function whileBusy(work) {
  setBusy(work, true);
  return work.finally(() => setBusy(work, false));
}

/** Lets the browser draw and take input, if it has not done so for a while. */
export async function pause() {
  if (performance.now() - lastPause < TIME_SLICE) return;
  await new Promise((resume) => setTimeout(resume));
  lastPause = performance.now();
}
