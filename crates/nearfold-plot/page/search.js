// Finds rows by their text.

/** Marks the rows that contain `query`, ignoring case. A query in quotes must match a whole value. */
function search(data, query) {
  const isExact = /^".*"$/s.test(query);
  const wanted = (isExact ? query.slice(1, -1) : query).toLowerCase();
  const matches = isExact
    ? (text) => text.toLowerCase() === wanted
    : (text) => text.toLowerCase().includes(wanted);
  const marks = new Uint8Array(data.rows);
  for (const { text, classes, scale, isId } of data.columns) {
    if (classes) {
      const isMatch = classes.names.map(matches);
      for (let row = 0; row < data.rows; row++) marks[row] |= isMatch[classes.codes[row]];
    } else if (text && (isId || isExact || !scale)) {
      // Part of a measurement's digits would match nearly anything.
      for (let row = 0; row < data.rows; row++) marks[row] |= matches(text[row]);
    }
  }
  const [, number] = /^row (\d+)$/.exec(wanted) ?? [];
  if (number && number < data.rows) marks[Number(number)] = 1;
  return marks;
}
