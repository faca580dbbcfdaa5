"""Where the points are drawn, and how the view moves."""

from collections.abc import Callable

from map_page import BLUE, GREEN, ORANGE, MapPage
from pytest import approx
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.mouse_button import MouseButton


def test_axes_are_equal_and_the_second_points_up(squares: MapPage) -> None:
    east, north, west = map(squares.find, (BLUE, ORANGE, GREEN))
    assert east.x - west.x > 400
    assert (west.y - north.y, east.y, north.x) == approx((east.x - west.x, west.y, west.x), abs=2)


def test_hover_shows_the_row_under_the_pointer(squares: MapPage) -> None:
    north = squares.find(ORANGE)
    assert squares.hover(north.middle) == ["north-22", "parity", "even", "depth", "2.25", "side", "north"]
    assert squares.hover((north.right - 3, north.top + 3))[0] == "north-44"
    assert squares.hover((north.right + 100, north.top)) == []


def test_dragging_pans_and_the_wheel_zooms_about_the_pointer(squares: MapPage) -> None:
    before = squares.find(GREEN)
    squares.drag([(400, 400), (550, 250)])
    panned = squares.find(GREEN)
    assert panned.middle == approx((before.x + 150, before.y - 150), abs=2)

    squares.scroll(panned.middle, -300)
    zoomed = squares.find(GREEN)
    assert zoomed.middle == approx(panned.middle, abs=3)
    assert zoomed.width == approx(2 * panned.width, rel=0.08)
    assert squares.hover(zoomed.middle)[0] == "west-22"

    squares.press("Reset view")
    assert squares.find(GREEN).middle == before.middle


def test_keys_pan_and_zoom_from_the_start_and_after_a_button(squares: MapPage) -> None:
    before = squares.find(GREEN)
    squares.type(Keys.LEFT, Keys.DOWN)
    assert squares.find(GREEN).middle == approx((before.x + 40, before.y - 40), abs=1)
    squares.press("Reset view")
    squares.type("--+")
    assert squares.find(GREEN).x == approx(400 - (400 - before.x) / 1.5, abs=2)


def test_a_tap_opens_a_row_and_two_fingers_zoom(squares: MapPage) -> None:
    before = squares.find(GREEN)
    squares.touch([before.middle])
    assert squares.tooltip()[0] == "west-22"
    squares.type(Keys.ESCAPE)
    squares.touch([(200, 400), (300, 400)], [(600, 400), (500, 400)])
    assert squares.find(GREEN).width == approx(before.width / 2, rel=0.15)


def test_the_right_button_pans_under_the_lasso_and_pan_takes_the_left_back(squares: MapPage) -> None:
    before = squares.find(GREEN)
    squares.press("Lasso")
    squares.drag([(400, 400), (450, 400)], button=MouseButton.RIGHT)
    squares.press("Pan")
    squares.drag([(400, 400), (400, 370)])
    assert squares.find(GREEN).middle == approx((before.x + 50, before.y - 30), abs=1)


def test_three_dimensions_rotate_and_the_nearer_point_wins(plot: Callable[..., MapPage]) -> None:
    rows = [("front", "a", 0, 0, 1), ("back", "b", 0, 0, -1), ("top", "c", 0, 2, 0)]
    view = plot(["id", "kind", "umap1", "umap2", "umap3"], rows, "--labels", "kind")
    front = view.find(BLUE)
    assert view.hover(front.middle)[0] == "front"
    assert front.x < view.find(GREEN).x - 100

    # This undoes the first view's turn and tilt, at 0.008 radians a pixel.
    view.drag([(100, 300), (100 + 0.55 / 0.008, 300 - 0.35 / 0.008)])
    front = view.find(BLUE)
    assert front.x == approx(view.find(GREEN).x, abs=3)
    assert view.hover(front.middle)[0] == "front"

    view.drag([(100, 300), (100 + 3.1416 / 0.008, 300)])
    assert view.hover(view.find(ORANGE).middle)[0] == "back"


def test_any_axes_of_a_wider_layout_can_be_chosen(plot: Callable[..., MapPage]) -> None:
    header = ["kind", "pc1", "pc2", "pc3", "pc4"]
    view = plot(header, [("a", 0, 0, 0, 0), ("b", 1, 0, 0, -1)], "--labels", "kind")
    assert view.find(ORANGE).y == view.find(BLUE).y
    view.expect("#rotate")
    view.choose("[title=Up]", "pc4")
    first, second = view.find(BLUE), view.find(ORANGE)
    assert second.y - first.y == approx(second.x - first.x, abs=2)
    view.choose("[title=Depth]", "pc3")
    view.expect("[aria-pressed=true]", "Rotate")

    before = view.picture()
    view.press("Pan")
    view.press("Rotate")
    view.drag([(100, 300), (180, 300)])
    turned = view.picture()
    view.press("Reset view")
    view.type(Keys.LEFT * 2, holding=Keys.SHIFT)
    assert view.picture() == turned != before


def test_one_dimension_is_a_band(plot: Callable[..., MapPage]) -> None:
    rows = [("ab"[row // 50], row // 50 * 10 + row / 100) for row in range(100)]
    view = plot(["kind", "tsne1"], rows, "--labels", "kind")
    left, right = view.find(BLUE), view.find(ORANGE)
    assert right.x - left.x > 500
    assert left.bottom - left.top > 100


def test_one_point_is_drawn_at_the_size_that_is_set(plot: Callable[..., MapPage]) -> None:
    view = plot(["id", "tsne1", "tsne2"], [("alone", 1e30, -1e30)])
    assert view.hover(view.find(BLUE).middle) == ["alone"]
    usual, slider = view.find(BLUE).width, view.element("#size")
    view.actions().drag_and_drop_by_offset(slider, slider.size["width"] // 2, 0).perform()
    assert view.find(BLUE).width == approx(4 * usual, rel=0.2)
    view.type(Keys.LEFT * 10)
    assert view.find(BLUE).width == approx(2 * usual, rel=0.2)


def test_the_map_returns_after_the_browser_takes_the_gpu_away(squares: MapPage) -> None:
    before = squares.picture()
    squares.driver.execute_async_script(
        """const [canvas, done] = arguments;
        const switcher = canvas.getContext("webgl").getExtension("WEBGL_lose_context");
        canvas.addEventListener("webglcontextlost", () => setTimeout(() => switcher.restoreContext()));
        canvas.addEventListener("webglcontextrestored", () => done());
        switcher.loseContext();""",
        squares.element("canvas"),
    )
    assert squares.picture() == before
