"""Users' text stays text, on the page and in a spreadsheet."""

import io
from collections.abc import Callable

import numpy as np
import openpyxl
from map_page import BLUE, Box, MapPage
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet
from selenium.webdriver import Keys

MARKUP = "</script><b id=made>&amp;<!--"
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", '=T("a,b")']
# A spreadsheet would convert the first few, and the others need quoting or escaping.
PLAIN = [
    "007",
    "1E5",
    "SEPT2",
    "12345678901234567890",
    "-1.5",
    "a;b",
    "two\nlines",
    "細胞 🙂",
    "_x0041_",
    "a\x01b",
]


def test_markup_in_a_label_an_id_a_name_or_the_title_is_shown_as_typed(plot: Callable[..., MapPage]) -> None:
    rows = [
        (f"{MARKUP}{row}", MARKUP if row < 25 else "z", row // 25 * 20 + row % 5, row // 5 % 5)
        for row in range(50)
    ]
    title = f"</title>{MARKUP}/* scripts */"
    view = plot(["id", MARKUP, "tsne1", "tsne2"], rows, "--labels", "2", "--title", title)
    assert view.driver.title == title
    view.expect("h1", title)
    view.expect("#legend .name", MARKUP, "z")
    view.expect("#names span", MARKUP, "z")
    assert view.value("#color") == MARKUP
    assert MARKUP in view.colorings()
    assert view.hover(view.find(BLUE).loop(-3)[0])[::2] == [f"{MARKUP}20", MARKUP]
    view.search(f"{MARKUP}49")
    view.expect("#results li", f"{MARKUP}49")
    view.press("z")
    view.expect("#filters span", f"{MARKUP}: without z")
    view.press("z")
    view.name(f"={MARKUP}")
    assert f"={MARKUP}" in view.texts("#name-list button")
    assert f"={MARKUP}" in view.boxes("#names span")
    assert view.exported()[0]["name"] == f"'={MARKUP}"
    view.expect("#made")


def select_awkward_ids(plot: Callable[..., MapPage]) -> MapPage:
    rows = [(text, "all", row, row) for row, text in enumerate([*FORMULAS, *PLAIN, MARKUP])]
    view = plot(["id", "=kind", "tsne1", "tsne2"], rows)
    view.search("all")
    return view


def sheet(view: MapPage) -> Worksheet:
    return openpyxl.load_workbook(io.BytesIO(view.download("Export Excel", "selection.xlsx"))).active


def test_exported_csv_holds_no_formula(plot: Callable[..., MapPage]) -> None:
    rows = select_awkward_ids(plot).exported()
    assert list(rows[0]) == ["id", "row", "'=kind", "row_in_file", "tsne1", "tsne2"]
    assert [row["id"] for row in rows] == [f"'{text}" for text in FORMULAS] + PLAIN + [MARKUP]


def test_an_exported_workbook_holds_every_id_exactly_and_as_text(plot: Callable[..., MapPage]) -> None:
    ids, numbers, kinds, *_ = sheet(select_awkward_ids(plot)).columns
    assert [unescape(cell.value) for cell in ids] == ["id", *FORMULAS, *PLAIN, MARKUP]
    assert {(cell.data_type, cell.number_format) for cell in ids + kinds} == {("s", "@")}
    assert [cell.value for cell in numbers] == ["row", *range(len(ids) - 1)]


def test_an_exported_workbook_holds_measurements_as_numbers(plot: Callable[..., MapPage]) -> None:
    rows = range(80)
    numbers = {
        "reads": [row * row for row in rows],
        "depth": [(row - 40) / 7 for row in rows],
        "dose": [[0.5, 2.5, 1e-07][row % 3] for row in rows],
        "count": [row % 4 for row in rows],
        "gaps": [None if row < 2 else row / 4 for row in rows],
        "limited": ["=1+1" if row == 3 else row / 4 for row in rows],
    }
    texts = {
        "patient_id": [str(row // 2) for row in rows],
        "zip": [f"{9990 + row // 2:05}" for row in rows],
        "card": [str(10**17 + row // 2) for row in rows],
        "barcode": [str(4006381333900 + row) for row in rows],
        "plate": [f"{row % 4 + 1}E{row % 12 + 1}" for row in rows],
        "version": [["1.1", "1.10"][row % 2] for row in rows],
        "kind": ["all" if row else "NA" for row in rows],
    }
    places = {"tsne1": [row / 10 for row in rows], "tsne2": [float(str(np.float32(row / 7))) for row in rows]}
    written = numbers | {"gaps": ["NA", "", *numbers["gaps"][2:]]} | texts | places
    view = plot(list(written), zip(*written.values(), strict=True))
    view.drag(Box(1, 1, 799, 799).loop(0), key=Keys.SHIFT)
    columns = list(sheet(view).columns)
    read = {name.value: [cell.value for cell in cells] for name, *cells in columns}
    assert read == numbers | texts | places | {"row": list(rows), "row_in_file": [row + 1 for row in rows]}
    assert {cell.data_type for cells in columns for cell in cells} == {"s", "n"}


def test_ids_that_are_numbers_keep_their_digits(plot: Callable[..., MapPage]) -> None:
    view = plot(["id", "tsne1", "tsne2"], [(f"{row:05}", row, row) for row in range(100)])
    view.search("00007")
    assert view.exported() == [{"id": "00007", "row": "7", "row_in_file": "8", "tsne1": "7", "tsne2": "7"}]
