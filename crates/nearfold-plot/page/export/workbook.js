// Writes a table as a workbook. There a user's text cannot become a formula or a date, or lose its zeros, since each
// cell says whether it is text or a number.

import { Column } from "page/data/columns.js";
import { withNumbers } from "page/export/numbers.js";
import { tableText } from "page/export/tables.js";
import { zip } from "page/export/zip.js";
import { counted } from "page/format.js";

/** @import { Cell, Table } from "page/export/tables.js" */

/** A sheet's rows below the header, and a cell's characters. */
const MOST_SHEET_ROWS = 2 ** 20 - 1;
const LONGEST_SHEET_CELL = 32767;

/** @param {Cell} cell */
function sheetCell(cell) {
  if (cell === null) return "<c/>";
  if (typeof cell === "number") return `<c><v>${cell}</v></c>`;
  if (cell.length > LONGEST_SHEET_CELL) {
    throw new Error(
      `A cell holds more than Excel's ${counted(LONGEST_SHEET_CELL)} characters. Export CSV instead.`,
    );
  }
  // What XML cannot hold is written as _xHHHH_, and so is an underscore that would read as the start of that.
  const coded = (/** @type {string} */ character) =>
    `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`;
  const text = cell
    .replace(/[^\t\n\r\x20-\ufffd]|_(?=x[0-9a-fA-F]{4}_)/g, coded)
    .replace(/[&<>\r]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<c s="1" t="inlineStr"><is><t xml:space="preserve">${text}</t></is></c>`;
}

/** @param {Table} table */
export function workbook({ fields, rows }) {
  if (rows.length > MOST_SHEET_ROWS) {
    throw new Error(`Excel holds at most ${counted(MOST_SHEET_ROWS)} rows. Export CSV instead.`);
  }
  const typed = fields.map((field) => (field instanceof Column ? withNumbers(field) : field));
  const schema = (/** @type {string} */ path) => `http://schemas.openxmlformats.org/${path}`;
  const [main, relation] = [schema("spreadsheetml/2006/main"), schema("officeDocument/2006/relationships")];
  const type = (/** @type {string} */ name) => `ContentType="application/vnd.openxmlformats-${name}+xml"`;
  /** @param {string} part @param {string} name */
  const override = (part, name) =>
    `<Override PartName="/xl/${part}.xml" ${type(`officedocument.spreadsheetml.${name}`)}/>`;
  /** @param {string[][]} targets */
  const relations = (...targets) => [
    `<Relationships xmlns="${schema("package/2006/relationships")}">`,
    ...targets.map(
      ([kind, part]) => `<Relationship Id="${kind}" Type="${relation}/${kind}" Target="${part}.xml"/>`,
    ),
    "</Relationships>",
  ];
  return zip({
    "[Content_Types].xml": [
      `<Types xmlns="${schema("package/2006/content-types")}">`,
      `<Default Extension="rels" ${type("package.relationships")}/>`,
      override("workbook", "sheet.main"),
      override("worksheets/sheet1", "worksheet"),
      override("styles", "styles"),
      "</Types>",
    ],
    "_rels/.rels": relations(["officeDocument", "xl/workbook"]),
    "xl/_rels/workbook.xml.rels": relations(["worksheet", "worksheets/sheet1"], ["styles", "styles"]),
    "xl/workbook.xml": [
      `<workbook xmlns="${main}" xmlns:r="${relation}">`,
      '<sheets><sheet name="selection" sheetId="1" r:id="worksheet"/></sheets></workbook>',
    ],
    // Number format 49 is text, so that editing a cell does not convert it either.
    "xl/styles.xml": [
      `<styleSheet xmlns="${main}"><fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>`,
      '<fills><fill><patternFill patternType="none"/></fill></fills><borders><border/></borders>',
      '<cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/><xf numFmtId="49" applyNumberFormat="1"/></cellXfs>',
      '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
    ],
    "xl/worksheets/sheet1.xml": [
      `<worksheet xmlns="${main}"><sheetData>`,
      ...tableText({ fields: typed, rows }, (cells) => `<row>${cells.map(sheetCell).join("")}</row>`),
      "</sheetData></worksheet>",
    ],
  });
}
