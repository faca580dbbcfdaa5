// Saves rows as CSV or as a workbook. In neither can a user's text become a formula. In the workbook it cannot
// become a date or lose its zeros either, since each cell says whether it is text or a number.

/** A sheet's rows below the header, and a cell's characters. */
const MOST_SHEET_ROWS = 2 ** 20 - 1;
const LONGEST_SHEET_CELL = 32767;
const ROWS_IN_A_CHUNK = 10000;

/** The text of the header and the rows, a chunk at a time: the id, the row's number, and the other columns. */
function* tableText(data, rows, line, typed = (column) => column) {
  const others = data.columns.filter((column) => column !== data.id);
  let name = "row";
  while (data.columns.some((column) => column.name === name)) name += "_number";
  const columns = [data.id, { name, cell: (row) => row }, ...others].filter(Boolean).map(typed);
  yield line(columns.map((column) => column.name));
  for (let first = 0; first < rows.length; first += ROWS_IN_A_CHUNK) {
    const chunk = rows.slice(first, first + ROWS_IN_A_CHUNK);
    yield chunk.map((row) => line(columns.map((column) => column.cell(row)))).join("");
  }
}

/** As in the command's tables, what a spreadsheet would run gets an apostrophe in front. */
function csvField(cell) {
  if (typeof cell === "number") return cell;
  const isFormula = /^\s*[=+\-@]/.test(cell) && !/^\s*[+-]((\d+\.?\d*|\.\d+)(e[+-]?\d+)?)?\s*$/i.test(cell);
  const text = isFormula ? `'${cell}` : cell;
  return /[",;\s]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Without the byte order mark, Excel would not read it as UTF-8. */
function csv(data, rows) {
  return new Blob(["\ufeff", ...tableText(data, rows, (cells) => `${cells.map(csvField)}\r\n`)]);
}

function sheetCell(cell) {
  if (cell === null) return "<c/>";
  if (typeof cell === "number") return `<c><v>${cell}</v></c>`;
  if (cell.length > LONGEST_SHEET_CELL) {
    throw new Error(
      `A cell holds more than Excel's ${counted(LONGEST_SHEET_CELL)} characters. Export CSV instead.`,
    );
  }
  // What XML cannot hold is written as _xHHHH_, and so is an underscore that would read as the start of that.
  const coded = (character) => `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`;
  const text = cell
    .replace(/[^\t\n\r\x20-\ufffd]|_(?=x[0-9a-fA-F]{4}_)/g, coded)
    .replace(/[&<>\r]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<c s="1" t="inlineStr"><is><t xml:space="preserve">${text}</t></is></c>`;
}

function workbook(data, rows) {
  if (rows.length > MOST_SHEET_ROWS) {
    throw new Error(`Excel holds at most ${counted(MOST_SHEET_ROWS)} rows. Export CSV instead.`);
  }
  const schema = (path) => `http://schemas.openxmlformats.org/${path}`;
  const [main, relation] = [schema("spreadsheetml/2006/main"), schema("officeDocument/2006/relationships")];
  const type = (name) => `ContentType="application/vnd.openxmlformats-${name}+xml"`;
  const override = (part, name) =>
    `<Override PartName="/xl/${part}.xml" ${type(`officedocument.spreadsheetml.${name}`)}/>`;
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
      ...tableText(data, rows, (cells) => `<row>${cells.map(sheetCell).join("")}</row>`, withNumbers),
      "</sheetData></worksheet>",
    ],
  });
}

/** `write` is `csv` or `workbook`. */
async function save(name, write, { data, selected }) {
  try {
    const href = URL.createObjectURL(await write(data, selected));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } catch (error) {
    alert(error.message);
  }
}
