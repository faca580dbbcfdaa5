// The data that `src/page/` writes. A block is the id of a script element that holds zlib's bytes in Base64. Numbers
// in blocks are little-endian.

/**
 * @typedef {[number, number, number]} Color
 *
 * @typedef {object} Description
 * @property {string} key A checksum of the page's data.
 * @property {string} title May be empty.
 * @property {string} noun What a row is: "cell", "event" or "point".
 * @property {number} rows
 * @property {{ name: string, values: string }[]} axes Blocks of f32.
 * @property {number[]} shown The axes to open with.
 * @property {string | null} band The heights of a layout of one axis, as a block of f32.
 * @property {number} yaw
 * @property {number} pitch
 * @property {number} pointSize
 * @property {boolean} namesClasses Whether classes are named on the map at first.
 * @property {DescribedColumn[]} columns
 * @property {DescribedFeatures | null} features
 * @property {{ column: number | null, feature: number | null }[]} colors What the user asked to colour by.
 * @property {number | null} samples The column that holds the samples.
 * @property {string} inputRows Each row's place among the rows of all inputs, from 0, as a block of i32 differences.
 * @property {{ name: string, rows: string } | null} fileRows The same within its own file, with the heading to export.
 * @property {boolean} isWidget Whether to share the selection with the parent document.
 * @property {Color} plain
 * @property {{ color: Color, class: string, value: string }} missing
 * @property {Color[]} scale For the steps 0 to 254.
 * @property {Color[]} spareColors For selections that the user names.
 */

/**
 * A value's step is one byte: 0 at `low` and below, 254 at `high` and above, and 255 if it is missing. Only a value of
 * `low` or less has step 0. If `low` equals `high`, the step is 127; without any value, both are null.
 *
 * @typedef {object} DescribedScale
 * @property {number | null} low
 * @property {number | null} high
 * @property {[boolean, boolean]} isCut Whether values lie below `low`, and above `high`.
 * @property {Color | null} zero The colour of step 0, if it stands apart as "not detected".
 * @property {boolean} [raisesHigh] Whether high values are drawn on top, as a feature's always are.
 */

/**
 * Numbers that came as text have `text` too.
 *
 * @typedef {object} DescribedColumn
 * @property {string} name
 * @property {string} note
 * @property {string} unit
 * @property {boolean} [isId]
 * @property {boolean} [isProse] Whether it is free text, whose words can explain a selection.
 * @property {string} [text] A block of JSON: a string for each row.
 * @property {{ names: string[], colors: Color[], captions: string[], codes: string }} [classes] The codes are a block
 *   of u32. The empty name is no class. The captions are each class's words, or there are none.
 * @property {DescribedScale & { values: string, steps: string }} [scale] Blocks of f64 and of steps.
 */

/**
 * Features are numbered through the groups. A group's two blocks hold its features' bytes one after another, and a
 * feature says how many of each are its own. Without gaps, it has a step for every row. With them, rows are at step 0
 * unless listed: starting from row −1, a gap of 0 skips 255 rows, and any other moves on so many and takes a step.
 *
 * @typedef {DescribedScale & { name: string, alias: string, unit: string, steps: number, gaps: number | null }}
 *   DescribedFeature
 *
 * @typedef {object} DescribedFeatures
 * @property {string} noun "gene", "marker" or "feature".
 * @property {number} total How many the data has, of which the page may hold only some.
 * @property {{ steps: string, gaps: string, features: DescribedFeature[] }[]} groups
 */

export {};
