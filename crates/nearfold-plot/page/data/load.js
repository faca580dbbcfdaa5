// Loads what the page needs to open: the description, the axes and the columns.

import { unpack, unpackDifferences, unpackJson } from "page/data/blocks.js";
import { ClassColumn, Column, ScaleColumn } from "page/data/columns.js";
import { Features } from "page/data/features.js";
import { countOf } from "page/format.js";

/** @import { DescribedColumn, Description } from "page/description.js" */
/** @typedef {Awaited<ReturnType<typeof loadData>>} Data */

/** @type {[RegExp, string][]} By the name of the first axis. */
const METHODS = [
  [/^(x_)?umap/i, "UMAP"],
  [/^(x_)?t-?sne/i, "t-SNE"],
  [/^(x_)?pca?[\W_]?\d/i, "PCA"],
];

/** @param {DescribedColumn} described @param {number} at @param {Description} description */
async function loadColumn(described, at, description) {
  const { name, text, classes, scale } = described;
  const cells = text ? await unpackJson(text) : undefined;
  const heading = { ...described, key: `column ${at}`, title: name || `column ${at + 1}`, cells };
  if (classes) {
    const codes = new Uint32Array(await unpack(classes.codes));
    return new ClassColumn(heading, classes, codes, description.missing.class);
  }
  if (!scale) return new Column(heading);
  const [steps, values] = await Promise.all([scale.steps, scale.values].map(unpack));
  return new ScaleColumn(heading, scale, new Uint8Array(steps), new Float64Array(values), description);
}

/** @param {string} block */
const floats = async (block) => new Float32Array(await unpack(block));

export async function loadData() {
  /** @type {Description} */
  const description = await unpackJson("description");
  const { rows, noun, samples, fileRows, band } = description;
  const columns = await Promise.all(
    description.columns.map((column, at) => loadColumn(column, at, description)),
  );
  const axes = await Promise.all(
    description.axes.map(async ({ name, values }) => ({ name, values: await floats(values) })),
  );
  const features = new Features(description);
  const id = columns.find((column) => column.isId);
  const method = METHODS.find(([pattern]) => pattern.test(axes[0].name))?.[1] ?? "Map";
  return {
    ...description,
    title: description.title || `${method} of ${countOf(rows, noun)}`,
    columns,
    axes,
    features,
    id,
    band: band ? await floats(band) : null,
    samples: samples === null ? null : columns[samples],
    /** What the user asked to colour by. */
    asked: description.colors.flatMap(({ column, feature }) => {
      const asked = feature === null ? columns[column ?? -1] : features.all[feature];
      return isColoring(asked) || (asked && !(asked instanceof Column)) ? [asked] : [];
    }),
    inputRows: await unpackDifferences(description.inputRows),
    fileRows: fileRows && { name: fileRows.name, rows: await unpackDifferences(fileRows.rows) },
    /** @param {number} row */
    nameOf: (row) => `${id?.cell(row) ?? ""}` || `row ${row}`,
  };
}

/** @param {unknown} column */
export const isColoring = (column) => column instanceof ClassColumn || column instanceof ScaleColumn;
