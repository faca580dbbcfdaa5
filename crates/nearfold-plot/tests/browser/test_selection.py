"""Search, the lasso, the legend, and what is exported."""

from collections.abc import Callable
from pathlib import Path

from map_page import BLUE, GREEN, HIGHEST, LOWEST, ORANGE, Box, MapPage
from pytest import approx
from selenium.webdriver import Keys


def square(name: str, columns: range = range(5)) -> list[str]:
    return [f"{name}-{x}{y}" for x in columns for y in range(5)]


def test_search_marks_the_matches_and_leads_to_one(squares: MapPage) -> None:
    squares.search("NORTH-3")
    squares.expect("#selected", "5 selected")
    assert squares.exported_ids() == square("north", range(3, 4))
    assert squares.find(ORANGE).width < 20
    assert squares.find(BLUE) is None

    squares.press("north-31")
    assert squares.tooltip()[0] == "north-31"
    assert squares.hover((400, 400))[0] == "north-31"

    for query, count in [("odd", 30), ("st", 50), ('"st"', 0), ('"west"', 25), ("row 74", 1), (".*", 0)]:
        squares.search(query)
        squares.expect("#selected", f"{count} selected")
    squares.type(Keys.ESCAPE)
    squares.press("Reset view")
    assert squares.find(BLUE)


def test_search_keeps_to_a_column_and_says_what_matched(plot: Callable[..., MapPage]) -> None:
    rows = [
        (f"cell{row}", row % 20, ["see also: 3", "cluster: none"][row % 2], row, row % 7) for row in range(60)
    ]
    view = plot(["id", "cluster", "remark", "umap1", "umap2"], rows)
    for query, matches in {
        "3": ["15 in id", "30 in remark: see also: 3", "6 in cluster: 3, 13"],
        "Cluster:3": ["3 in cluster: 3"],
        "id: 33": ["1 in id"],
        "33 cell": ["1 in id"],
        "also: 3": ["30 in remark: see also: 3"],
        "cluster: no": ["30 in remark: cluster: none"],
        "id: see": ["Nothing matches."],
    }.items():
        view.search(query)
        assert sorted(view.texts("#matches li")) == matches


def test_the_search_box_takes_editing_keys_and_keeps_them_from_the_map(squares: MapPage) -> None:
    before = squares.picture()
    squares.search("wet-+")
    squares.type(Keys.BACKSPACE, Keys.LEFT, Keys.LEFT, "s", Keys.END, "4")
    squares.expect("#results li", *square("west", range(4, 5)))
    squares.press("Clear")
    assert squares.element("#search").get_property("value") == ""
    assert squares.picture() == before

    squares.search("east-1")
    squares.type(Keys.ENTER)
    assert squares.tooltip()[0] == "east-10"


def test_the_keyboard_alone_reaches_the_controls(squares: MapPage) -> None:
    squares.type(Keys.TAB * 3, Keys.ENTER)
    squares.expect("[aria-pressed=true]", "Lasso")
    squares.type(Keys.TAB * 5, "odd")
    squares.expect("#selected", "30 selected")
    squares.type(Keys.ESCAPE)
    squares.expect("#selected")
    # Past the menu, All and None, to the first class.
    squares.type(Keys.TAB * 4, Keys.SPACE)
    squares.expect("#filters span", "side: without east")
    squares.type(Keys.DOWN, Keys.TAB, Keys.ENTER)
    squares.expect("#filters span", "side: only north")
    squares.type(Keys.TAB, Keys.ENTER)
    squares.expect("#subject", "side: north")


def test_the_keyboard_alone_reads_and_selects_points(squares: MapPage) -> None:
    squares.type(Keys.TAB)
    assert squares.tooltip() == []
    # Seven steps of 40 pixels each way bring the middle of `west` under the circle.
    squares.type(Keys.LEFT * 7, Keys.DOWN * 7)
    assert squares.tooltip()[0] == "west-22"
    assert squares.texts("#reading") == ["west-22, parity: even, depth: 2.25, side: west"]
    squares.type(Keys.ENTER)
    squares.expect("#results li", "west-22")
    squares.type("n")
    beside = squares.tooltip()[0]
    squares.type(Keys.ENTER, holding=Keys.SHIFT)
    squares.expect("#results li", *sorted(["west-22", beside]))
    squares.type("---", Keys.SPACE)
    squares.expect("#results li", *square("west"))


def test_a_click_selects_a_point_and_can_add_another(squares: MapPage) -> None:
    east, west = squares.find(BLUE), squares.find(GREEN)
    squares.drag([east.middle])
    squares.drag([west.middle], key=Keys.CONTROL)
    squares.expect("#results li", "east-22", "west-22")
    squares.drag([west.middle])
    squares.expect("#results li", "west-22")


def test_the_lasso_selects_what_is_inside_it_and_can_add(squares: MapPage) -> None:
    east, north, west = map(squares.find, (BLUE, ORANGE, GREEN))
    squares.drag(Box(west.left, west.top, west.x, west.bottom).loop(), key=Keys.SHIFT)
    assert squares.exported_ids() == square("west", range(3))

    # An arch, whose bounding box holds all three squares.
    squares.press("Lasso")
    left, top, right, bottom = north.left - 20, north.top - 20, east.right + 20, east.bottom + 20
    squares.drag([(right, bottom), (400, bottom), (400, 400), (left, 400), (left, top), (right, top)])
    assert squares.exported_ids() == square("east") + square("north")

    squares.drag(west.loop(), key=Keys.CONTROL)
    squares.expect("#selected", "75 selected")
    last = {"id": "west-44", "row": "74", "parity": "even", "depth": "4.5", "side": "west"}
    added = {"row_in_file": "75", "tsne1": "4", "tsne2": "4"}
    assert list(squares.exported()[-1].items()) == list((last | added).items())


def test_the_legend_hides_rows_from_the_eye_the_pointer_and_the_lasso(squares: MapPage) -> None:
    east, west = squares.find(BLUE), squares.find(GREEN)
    squares.press("east")
    assert squares.find(BLUE) is None
    assert squares.hover(east.middle) == []

    squares.color_by("parity")
    squares.press("only", beside="odd")
    squares.expect("#shown", "20 of 75 points")
    squares.drag(Box(west.left, west.top, east.right, east.bottom).loop(), key=Keys.SHIFT)
    assert squares.exported_ids() == square("west", range(1, 5, 2))

    squares.press("Show all")
    squares.expect("#shown", "75 points")
    squares.expect("#legend :checked ~ .name", "even", "odd")


def test_the_legend_counts_what_is_shown_and_each_filter_is_named(squares: MapPage) -> None:
    squares.press("east")
    assert squares.legend() == {"east": "0", "north": "25", "west": "25"}
    squares.color_by("parity")
    assert squares.legend() == {"even": "30", "odd": "20"}
    squares.expect("#filters span", "side: without east")

    squares.press("None")
    squares.expect("#filters span", "parity: none", "side: without east")
    squares.press("odd")
    squares.press("Remove", beside="side")
    assert squares.legend() == {"even": "0", "odd": "30"}
    squares.search("east")
    squares.expect("#selected", "10 selected, 15 hidden")
    squares.press("All")
    squares.expect("#selected", "25 selected")
    squares.expect("#filtering")

    squares.color_by("None")
    assert squares.legend() == {}


def test_rows_without_a_value_are_counted_as_shown_and_can_be_hidden(plot: Callable[..., MapPage]) -> None:
    rows = [("ab"[row % 2], "NA" if row < 10 else 1234500.5 + row, row, row) for row in range(40)]
    view = plot(["kind", "mass", "tsne1", "tsne2"], rows, "--labels", "kind")
    view.press("a")
    view.color_by("mass")
    assert view.legend() == {"(no value)": "5"}
    view.press("(no value)")
    view.expect("#shown", "15 of 40 points")
    view.expect("#filters span", "mass: 1234511 to 1234540, without (no value)", "kind: without a")


def test_numbers_colour_on_a_scale_that_filters_too(squares: MapPage) -> None:
    east = squares.find(BLUE)
    squares.color_by("depth")
    assert squares.find(HIGHEST).left >= east.left - 2 > squares.find(LOWEST).right

    squares.expect(".handle", "0.0", "24.5")
    (bar,) = squares.boxes(".ramp").values()
    squares.drag([(bar.left, bar.y), bar.middle])
    squares.expect("#shown", "25 of 75 points")
    assert squares.find(LOWEST) is None
    squares.expect("#filters span", "depth: 20 to 24.5")

    squares.drag([(bar.right, bar.y), (bar.right - 20, bar.y)])
    squares.type(Keys.END, Keys.DOWN * 10)
    squares.expect("#filters span", "depth: 20 to 23.5")
    squares.expect("#shown", "20 of 75 points")
    assert [float(text) for text in squares.texts(".handle")] == approx([12.25, 23.5], abs=0.15)


def test_a_new_map_carries_the_scores_that_evaluate_gives(
    nearfold: Callable[..., MapPage], digits: Path
) -> None:
    view = nearfold("umap", digits, "--labels", "digit", "-o", "map.csv", "--plot", "map.html")
    view.expect("#names span", *"0123456789")
    view.drag(Box(1, 1, 799, 799).loop(0), key=Keys.SHIFT)
    made = view.exported()
    assert len(made) == 1797
    assert 0.97 < sum(float(row["trustworthiness"]) for row in made) / len(made) < 1

    view.color_by("trustworthiness")
    assert "15 nearest" in view.texts("#note")[0]

    nearfold("evaluate", digits, "map.csv", "--labels", "digit", "-k", 15, "--per-row", "rows.csv")
    view = nearfold(
        "plot", "map.csv", "--scores", "rows.csv", "--color", "trustworthiness_15", "-o", "map.html"
    )
    view.drag(Box(1, 1, 799, 799).loop(0), key=Keys.SHIFT)
    exact = [float(row["trustworthiness_15"]) for row in view.exported()]
    assert [float(row["trustworthiness"]) for row in made] == approx(exact, abs=1e-4)


def test_a_million_points_open_and_can_be_searched_and_circled(plot: Callable[..., MapPage]) -> None:
    rows = (
        (f"cell{row}", "ab"[row >= 990_000], row % 1000, row // 1000 + row // 990_000 * 99)
        for row in range(10**6)
    )
    view = plot(["id", "kind", "umap1", "umap2"], rows, "--labels", "kind")
    view.expect("#shown", "1,000,000 points")
    assert view.picture().getpixel((400, 500)) != (255, 255, 255)
    view.drag([(20, 80), (780, 80), (780, 30), (300, 30), (20, 52)], key=Keys.SHIFT)
    assert view.exported_ids() == [f"cell{row}" for row in range(990_000, 10**6)]
    view.search("cell123456")
    view.press("cell123456")
    assert view.hover((400, 400)) == ["cell123456", "kind", "a"]


def test_each_kind_of_run_offers_the_score_that_it_has(
    nearfold: Callable[..., MapPage], folder: Path
) -> None:
    def offered(*arguments: str) -> list[str]:
        view = nearfold(*arguments, "-o", "map.csv", "--plot", "map.html")
        return [name for name, kind in view.colorings().items() if kind == "numbers"]

    rows = range(40)
    (folder / "gaps.txt").write_text("".join(" ".join(str(abs(a - b)) for b in rows) + "\n" for a in rows))
    assert offered("umap", "gaps.txt", "--header", "no", "--distances") == []
    assert offered("umap", "gaps.txt", "--header", "no", "--save-model", "map.model") == ["trustworthiness"]
    assert offered("transform", "map.model", "gaps.txt", "--header", "no") == ["novelty"]

    entries = "".join(f"{row + 1} {row % 7 + 1} {row + 1}\n" for row in rows)
    (folder / "sparse.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n40 7 40\n{entries}")
    centred = ["--standardize", "--pca", "5", "--metric", "cosine"]
    view = nearfold("umap", "sparse.mtx", *centred, "-o", "map.csv", "--plot", "map.html")
    view.color_by("trustworthiness")
    assert "first 7 principal components" in view.texts("#note")[0]
