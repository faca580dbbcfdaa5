"""The user's names: making, undoing and keeping them, and taking them back into the command."""

from collections.abc import Callable
from pathlib import Path

import flowio
import numpy as np
from map_page import BLUE, GREEN, ORANGE, MapPage, read_csv
from selenium.webdriver import Keys


def test_names_reach_every_part_of_the_page_and_can_be_undone(squares: MapPage) -> None:
    north, west = squares.find(ORANGE), squares.find(GREEN)
    squares.click(squares.element("#show-names"))
    squares.drag([squares.boxes("#names span")["north"].middle])
    squares.name("Arctic")
    assert list(squares.legend()) == list(squares.boxes("#names span")) == ["east", "Arctic", "west"]
    assert squares.hover(north.loop(-3)[0])[-1] == "Arctic (north)"
    squares.search("arc")
    squares.expect("#matches li", "25 in side: Arctic")

    squares.drag(west.loop(), key=Keys.SHIFT)
    squares.name("Home")
    squares.search("t-0")
    squares.name("Edge")
    squares.press("Colour by them")
    squares.expect("#legend .count", "20", "10", "45")
    names = read_csv(squares.download("Export names", "names.csv"))
    assert len(names) == 75
    assert [list(names[row].items()) for row in (0, 25, 74)] == [
        [("id", "east-00"), ("name", "Edge"), ("side_name", "east")],
        [("id", "north-00"), ("name", ""), ("side_name", "Arctic")],
        [("id", "west-44"), ("name", "Home"), ("side_name", "west")],
    ]

    squares.type("z", holding=Keys.CONTROL)
    assert (squares.legend(), squares.value("#search")) == ({"Home": "25", "(no name)": "50"}, "t-0")
    squares.press("Undo")
    squares.expect("#subject", "name: Home")
    squares.press("Redo")
    squares.press("Redo")
    squares.press("Remove", beside="Home")
    assert squares.legend() == {"Edge": "10", "(no name)": "65"}
    squares.name("")
    squares.press("Arctic")
    squares.name("")
    assert list(squares.legend()) == ["east", "north", "west"]
    squares.expect("#your-names")


def test_a_reload_keeps_the_view_and_a_new_visit_only_the_names(squares: MapPage) -> None:
    first, address = squares.picture(), squares.driver.current_url
    squares.drag(squares.find(BLUE).loop(), key=Keys.SHIFT)
    squares.name("Dawn")
    squares.press("west")
    squares.color_by("depth")
    squares.click(squares.element("#size"))
    squares.type(Keys.RIGHT * 3)
    squares.scroll((500, 500), 100)
    changed = squares.picture()
    squares.reload()
    assert squares.picture() == changed != first
    assert (squares.texts("#subject"), squares.driver.current_url) == (["name: Dawn"], address)
    squares.expect("#filters span", "side: without west")

    squares.driver.get("about:blank")
    squares.driver.get(address)
    assert squares.picture() == first
    squares.expect("#name-list small", "25 points")


def clusters_of(rows: int, seed: int) -> np.ndarray:
    """Two, of the even rows and of the odd ones."""
    return np.random.default_rng(seed).normal(size=(rows, 4)) + 20 + np.arange(rows)[:, None] % 2 * 60


def check_round_trip(
    nearfold: Callable[..., MapPage], folder: Path, inputs: list[str], keys: list[str]
) -> None:
    """Names a cluster of a subsample. Among all rows, the command must then find just that cluster's."""
    view = nearfold("umap", *inputs, "--subsample", 30, "--cluster", "-o", "map.csv", "--plot", "map.html")
    view.search("cluster: 0")
    view.name("T cells")
    chosen = [(row["sample"], int(row["row_in_file"])) for row in view.exported()]
    (folder / "names.csv").write_bytes(names := view.download("Export names", "names.csv"))
    assert list(read_csv(names)[0]) == [*keys, "cluster_name"]
    nearfold("pca", *inputs, "--metadata", "names.csv", "--dims", 2, "-o", f"{inputs[0]}.named.csv")
    rows = enumerate(read_csv((folder / f"{inputs[0]}.named.csv").read_bytes()))
    assert [(row["sample"], at % 40 + 1) for at, row in rows if row["cluster_name"] == "T cells"] == chosen
    assert len({place % 2 for _, place in chosen}) == 1


def test_the_command_takes_the_names_of_pooled_rows_without_ids(
    nearfold: Callable[..., MapPage], folder: Path
) -> None:
    for seed, name in enumerate(["a.fcs", "b.fcs"]):
        with (folder / name).open("wb") as file:
            flowio.create_fcs(file, clusters_of(40, seed).ravel().tolist(), ["CD3", "CD4", "CD8", "CD19"])
    check_round_trip(nearfold, folder, ["a.fcs", "b.fcs"], ["row", "sample"])


def test_the_command_takes_the_names_of_barcodes_that_samples_share(
    nearfold: Callable[..., MapPage], folder: Path
) -> None:
    for seed, name in enumerate(["a.csv", "b.csv"]):
        lines = [
            f"cell{row},{','.join(map(str, values))}\n" for row, values in enumerate(clusters_of(40, seed))
        ]
        (folder / name).write_text("".join(["barcode,w,x,y,z\n", *lines]))
    check_round_trip(nearfold, folder, ["a.csv", "b.csv"], ["barcode", "sample"])
