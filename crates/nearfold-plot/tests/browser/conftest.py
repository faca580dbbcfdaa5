"""Makes pages with the `nearfold` command, and opens each in Chromium and in Firefox.

NEARFOLD names the binary (default: the debug build). `-k chromium` or `-k firefox` picks one browser.
"""

import csv
import itertools
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import browsers
import pytest
from map_page import USUAL_SIZE, MapPage

ROOT = Path(__file__).resolve().parents[4]
BINARY = os.environ.get("NEARFOLD") or ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/nearfold"


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def view(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[MapPage]:
    downloads = tmp_path_factory.mktemp("downloads")
    with getattr(browsers, request.param)(downloads) as driver:
        yield MapPage(driver, downloads)


@pytest.fixture
def folder(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Both browsers' runs of a test share it, so that its pages are made once."""
    path = tmp_path_factory.getbasetemp() / request.node.originalname
    path.mkdir(exist_ok=True)
    return path


@pytest.fixture
def nearfold(view: MapPage, folder: Path) -> Iterator[Callable[..., MapPage]]:
    """Runs a command, and opens any `map.html` that it writes. An error or a request there fails the test."""
    steps = itertools.count()

    def run(*arguments: object, before: Callable[[], None] = lambda: None) -> MapPage:
        page = folder / f"{next(steps)}.html"
        if not page.exists():
            before()
            environment = os.environ | {"NEARFOLD_BACKEND": "cpu"}
            subprocess.run([BINARY, *map(str, arguments)], cwd=folder, env=environment, check=True)
            if "map.html" in arguments:
                (folder / "map.html").rename(page)
        if "map.html" in arguments:
            assert not view.problems()
            view.open(page)
        return view

    yield run
    view.resize(*USUAL_SIZE)
    assert not view.problems()
    # The same page in a later test would find this one's names.
    view.driver.execute_script("try { localStorage.clear() } catch {}")


@pytest.fixture
def plot(nearfold: Callable[..., MapPage], folder: Path) -> Callable[..., MapPage]:
    """Opens the page of a layout that is given as a header and rows."""

    def run(header: Sequence[str], rows: Iterable[Sequence[object]], *flags: str) -> MapPage:
        def write() -> None:
            with (folder / "layout.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(itertools.chain([header], rows))

        return nearfold("plot", "layout.csv", "-o", "map.html", *flags, before=write)

    return run


@pytest.fixture
def squares(plot: Callable[..., MapPage]) -> MapPage:
    """Three squares of 5 x 5 points: `east` to the right of `west`, and `north` above it."""
    corners = {"east": (20, 0), "north": (0, 20), "west": (0, 0)}
    rows = [
        (f"{name}-{x}{y}", name, "odd" if x % 2 else "even", left + x + y / 8, left + x, bottom + y)
        for name, (left, bottom) in corners.items()
        for x in range(5)
        for y in range(5)
    ]
    return plot(["id", "side", "parity", "depth", "tsne1", "tsne2"], rows, "--labels", "side", "--no-names")


@pytest.fixture
def digits() -> Path:
    return ROOT / "examples/digits.csv"
