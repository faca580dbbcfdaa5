"""Where the names go, what fits a small window, and what is printed."""

import base64
import itertools
import re
import zlib
from collections.abc import Callable, Iterator

import numpy as np
from map_page import BLUE, GREEN, ORANGE, Box, MapPage
from selenium.webdriver import Keys


def overlaps(a: Box, b: Box) -> bool:
    return a.left < b.right and b.left < a.right and a.top < b.bottom and b.top < a.bottom


def test_names_spare_each_other_and_the_islands_and_zooming_brings_more(plot: Callable[..., MapPage]) -> None:
    random = np.random.default_rng(0)
    rows = [
        (f"population {kind}", ["a", "b"][row % 2], *np.add(divmod(kind, 20), random.uniform(0, 0.1, 2)))
        for kind in range(400)
        for row in range(40 if kind == 249 else 6)
    ]
    view = plot(["kind", "batch", "umap1", "umap2"], rows, "--labels", "kind")
    names, points = view.boxes("#names span"), view.picture().convert("L")
    assert 20 < len(names) < 400
    assert "population 249" in names
    assert not any(itertools.starmap(overlaps, itertools.combinations(names.values(), 2)))
    for box in names.values():
        assert points.crop((box.left + 3, box.top + 3, box.right - 3, box.bottom - 3)).getextrema() == (
            255,
            255,
        )

    view.type("+++")
    assert set(view.boxes("#names span")) - set(names)
    # Mixed classes have no place of their own.
    view.color_by("batch")
    assert not view.boxes("#names span")
    view.press("a")
    assert list(view.boxes("#names span")) == ["b"]


def test_noise_has_no_name_and_lies_behind(plot: Callable[..., MapPage]) -> None:
    rows = [(-1, x, 0) for x in (0, 1) for _ in range(200)] + [(0, 0, 0)] + [(1, 2, 0)] * 20
    view = plot(["cluster", "umap1", "umap2"], rows)
    assert list(view.boxes("#names span")) == ["1"]
    red, _, blue = view.picture().getpixel((56, 400))
    assert blue - red > 100


def test_a_phone_has_room_for_a_long_tooltip_and_for_every_control(plot: Callable[..., MapPage]) -> None:
    header = ["kind", *(f"remark {column}" for column in range(50)), "umap1", "umap2"]
    rows = [(kind, *["many words " * 90] * 50, x, 0) for x, kind in enumerate("aab")]
    view = plot(header, rows, "--labels", "kind", "--no-names")
    view.resize(390, 700)
    (area,) = view.boxes("#points").values()
    view.touch([area.middle])
    assert "more columns" in view.tooltip()[-1]
    (tooltip,) = view.boxes("#tooltip").values()
    assert min(tooltip.left, tooltip.top, area.right - tooltip.right, area.bottom - tooltip.bottom) >= 0
    assert len(view.texts("#record dfn")) == 51
    assert all(box.right <= 390 for box in view.boxes("button, input").values())

    view.type(Keys.ESCAPE)
    assert view.element(".entry .actions").value_of_css_property("opacity") == "1"
    view.press("only", beside="b")
    view.expect("#shown", "1 of 3 points")


def streams_of(pdf: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each deflated one's dictionary and contents."""
    for part in pdf.split(b"endobj"):
        head, *rest = re.split(rb"stream\r?\n", part, maxsplit=1)
        if rest and b"/FlateDecode" in head:
            yield head, zlib.decompressobj().decompress(rest[0])


def test_a_print_has_the_map_and_its_legend(squares: MapPage) -> None:
    before = squares.picture()
    streams = list(streams_of(base64.b64decode(squares.driver.print_page())))
    ((head, image),) = [stream for stream in streams if b"/Width" in stream[0] and b"Gray" not in stream[0]]
    pixels = np.frombuffer(image, "u1").reshape(-1, int(re.search(rb"/Width (\d+)", head)[1]), 3)[::4, ::4]
    # Firefox prints the legend as pixels, and Chromium as shapes.
    drawing = b"".join(contents for head, contents in streams if b"/Width" not in head)
    fills = re.findall(rb"^([\d.]+) ([\d.]+) ([\d.]+) RG \1 \2 \3 rg", drawing, re.M)
    filled = {tuple(round(255 * float(part)) for part in fill) for fill in fills}
    for color in (BLUE, ORANGE, GREEN):
        # The points are translucent, and the legend's swatches are not.
        assert (np.abs(pixels - (0.8 * np.array(color) + 51)).max(axis=2) < 2).sum() > 200
        assert color in filled or (pixels == color).all(axis=2).sum() > 20
    assert squares.picture() == before
