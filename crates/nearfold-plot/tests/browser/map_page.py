"""What a user sees and does on the page. Places are found in screenshots, not in the page's own state.

Every action is a key press or a pointer's event that the browser itself delivers. Scripts only look, or
scroll to what is about to be clicked.
"""

import csv
import io
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image, ImageChops
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.mouse_button import MouseButton
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.remote.webelement import WebElement

Place = tuple[float, float]
Color = tuple[int, int, int]

# The first three classes, and both ends of the colour scale.
BLUE, ORANGE, GREEN = (0x00, 0x72, 0xB2), (0xE6, 0x9F, 0x00), (0x00, 0x9E, 0x73)
LOWEST, HIGHEST = (0x44, 0x01, 0x54), (0xFD, 0xE7, 0x25)
# The zeros of a sparse gene.
ZERO = (0xC6, 0xC9, 0xD8)

# The map is then 800 pixels square.
USUAL_SIZE = (1100, 800)

# Generous, since WebGL runs in software and the machine may be busy. Nothing here is a test of speed.
PATIENCE = 90

# The page's policy forbids every request, so an attempt shows as a violation.
NOTE_PROBLEMS = """() => {
    window.problems = [];
    for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
        addEventListener(kind, (seen) => problems.push(`${seen.message ?? seen.reason ?? seen.blockedURI}`));
    }
}"""


def soon(look: Callable[[], object], wanted: object, seconds: float = PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while (seen := look()) != wanted and time.monotonic() < deadline:
        time.sleep(0.02)
    assert seen == wanted, f"{seen!r} is not {wanted!r}"


class Box:
    def __init__(self, left: float, top: float, right: float, bottom: float) -> None:
        self.left, self.top, self.right, self.bottom = left, top, right, bottom
        self.x, self.y, self.width = (left + right) / 2, (top + bottom) / 2, right - left
        self.middle = (self.x, self.y)

    def loop(self, room: float = 10) -> list[Place]:
        left, top, right, bottom = self.left - room, self.top - room, self.right + room, self.bottom + room
        return [(left, top), (right, top), (right, bottom), (left, bottom)]


def pixels_of(
    picture: Image.Image, color: Color, papers: Sequence[float] = (0, 0.1, 0.2, 0.3)
) -> Image.Image:
    """A mask of the pixels of this colour, with one of these shares of white paper showing through."""
    mask = Image.new("L", picture.size)
    for paper in papers:
        shade = Image.new("RGB", picture.size, tuple(round(part + paper * (255 - part)) for part in color))
        red, green, blue = ImageChops.difference(picture, shade).split()
        gap = ImageChops.lighter(red, ImageChops.lighter(green, blue))
        mask = ImageChops.lighter(mask, gap.point(lambda value: 255 * (value < 14)))
    return mask


def read_csv(contents: bytes) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(contents.decode("utf-8-sig"), newline="")))


class MapPage:
    def __init__(self, driver: WebDriver, downloads: Path) -> None:
        self.driver, self.downloads = driver, downloads
        driver.set_window_size(1300, 1050)
        self.resize(*USUAL_SIZE)
        driver.script.pin(NOTE_PROBLEMS)
        driver.set_script_timeout(PATIENCE)

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=size)

    def reload(self) -> None:
        assert not self.problems()
        self.driver.refresh()
        self.settle()

    def open(self, page: Path) -> None:
        ActionBuilder(self.driver).clear_actions()
        self.driver.get(page.as_uri())
        self.settle()
        assert self.texts("#message") == []
        assert self.driver.execute_script("return [problems, performance.getEntriesByType('resource')]") == [
            [],
            [],
        ]

    def problems(self) -> list[str]:
        return self.driver.execute_script("return window.problems?.splice(0)")

    def settle(self) -> None:
        """Waits until all that was asked for has been drawn."""
        self.driver.execute_async_script("""const done = arguments[0];
            const look = () => (document.body.ariaBusy === "false" ? done() : requestAnimationFrame(look));
            requestAnimationFrame(() => requestAnimationFrame(look));""")

    def element(self, selector: str) -> WebElement:
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector: str) -> list[str]:
        """Of the elements that can be seen."""
        script = (
            "return [...document.querySelectorAll(arguments[0])].filter((part) => part.checkVisibility())"
        )
        return self.driver.execute_script(f"{script}.map((part) => part.textContent)", selector)

    def expect(self, selector: str, *texts: str) -> None:
        soon(lambda: self.texts(selector), list(texts), PATIENCE / 6)

    def legend(self) -> dict[str, str]:
        return dict(zip(self.texts("#legend .name"), self.texts("#legend .count"), strict=True))

    def table(self, selector: str) -> list[list[str]]:
        """The texts of a comparison's lines: a name, and its numbers."""
        self.settle()
        script = """return [...document.querySelectorAll(arguments[0] + " tbody tr")]
            .map(({ cells }) => [...cells].map((cell) => cell.textContent).filter(Boolean))"""
        return self.driver.execute_script(script, selector)

    def boxes(self, selector: str) -> dict[str, Box]:
        """By their texts."""
        self.settle()
        script = """return [...document.querySelectorAll(arguments[0])]
            .map((part) => [part.textContent, part.getBoundingClientRect().toJSON()])"""
        found = self.driver.execute_script(script, selector)
        return {text: Box(box["left"], box["top"], box["right"], box["bottom"]) for text, box in found}

    def value(self, selector: str) -> str:
        self.settle()
        return self.element(selector).get_property("value")

    def options(self, menu: str) -> list[str]:
        return self.driver.execute_script(
            "return [...arguments[0]].map(({ text }) => text)", self.element(menu)
        )

    def picture(self) -> Image.Image:
        """The points alone."""
        self.settle()
        veil = """const style = document.head.appendChild(document.createElement("style"));
            style.append("nav, .hint, #map > :not(canvas) { opacity: 0 }");
            return style"""
        style = self.driver.execute_script(veil)
        shot = self.driver.get_screenshot_as_png()
        self.driver.execute_script("arguments[0].remove()", style)
        return Image.open(io.BytesIO(shot)).convert("RGB").crop((0, 0, 800, 800))

    def find(self, color: Color) -> Box | None:
        """The box around all pixels of this colour, with up to a third of white paper showing through."""
        box = pixels_of(self.picture(), color).getbbox()
        return Box(*box) if box else None

    def actions(self) -> ActionChains:
        return ActionChains(self.driver, duration=0)

    def drag(self, path: Sequence[Place], key: str | None = None, button: int = MouseButton.LEFT) -> None:
        """A path of one place is a click."""
        if key:
            self.actions().key_down(key).perform()
        actions = ActionBuilder(self.driver, duration=0)
        mouse = actions.pointer_action.move_to_location(*map(round, path[0])).pointer_down(button)
        for place in path[1:]:
            mouse.move_to_location(*map(round, place))
        mouse.pointer_up(button)
        actions.perform()
        if key:
            self.actions().key_up(key).perform()

    def touch(self, *paths: Sequence[Place]) -> None:
        """One path for each finger."""
        actions = ActionBuilder(self.driver)
        for number, path in enumerate(paths):
            finger: PointerInput = actions.add_pointer_input("touch", f"finger{number}")
            for step, (x, y) in enumerate(path):
                finger.create_pointer_move(0, round(x), round(y), origin="viewport")
                if step == 0:
                    finger.create_pointer_down(button=0)
            finger.create_pointer_up(0)
        actions.perform()

    def scroll(self, place: Place, pixels: int) -> None:
        origin = ScrollOrigin.from_viewport(*map(round, place))
        self.actions().scroll_from_origin(origin, 0, pixels).perform()

    def hover(self, place: Place) -> list[str]:
        """The tooltip's texts: the id, and then each column's name and cell."""
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*map(round, place))
        actions.perform()
        return self.tooltip()

    def tooltip(self) -> list[str]:
        self.settle()
        return self.texts("#tooltip > *")

    def type(self, *keys: str, holding: str | None = None) -> None:
        """Into whatever has the focus."""
        if holding:
            self.actions().key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            self.actions().send_keys(*keys).perform()

    def click(self, target: WebElement) -> None:
        self.driver.execute_script("arguments[0].scrollIntoView({ block: 'nearest' })", target)
        self.actions().click(target).perform()

    def search(self, query: str) -> None:
        self.click(self.element("#search"))
        self.type(Keys.END)
        self.type(Keys.HOME, holding=Keys.SHIFT)
        self.type(query)
        assert self.value("#search") == query

    def color_by(self, name: str) -> None:
        self.click(self.element("#color"))
        self.type(name, Keys.ENTER)
        assert self.value("#color") == name

    def colorings(self, typed: str = "") -> dict[str, str]:
        """What the menu of colours offers, each with its kind."""
        self.click(self.element("#color"))
        if typed:
            self.type(typed)
        offered = dict(
            zip(self.texts("#color-options .name"), self.texts("#color-options small"), strict=True)
        )
        self.type(Keys.ESCAPE)
        return offered

    def name(self, name: str) -> None:
        """Names the selection, in place of any name that it has."""
        self.click(self.element("#name"))
        self.type("a", holding=Keys.CONTROL)
        self.type(name or Keys.BACKSPACE, Keys.ENTER)

    def choose(self, menu: str, option: str) -> None:
        """By keys, since a driver only pretends to click in a menu."""
        steps = self.options(menu).index(option) - self.element(menu).get_property("selectedIndex")
        self.element(menu).send_keys((Keys.DOWN if steps > 0 else Keys.UP) * abs(steps))

    def press(self, name: str, beside: str = "") -> None:
        """Clicks the button, or the entry of the legend, with this text."""
        row = f"//*[self::li or @class='entry'][starts-with(., '{beside}')]" if beside else ""
        self.click(self.driver.find_element(By.XPATH, f"{row}//*[self::button or self::label][.='{name}']"))

    def download(self, button: str, name: str) -> bytes:
        self.press(button)
        # A browser writes under another name, beside which it may hold this one with an empty file.
        file = self.downloads / name
        soon(lambda: list(self.downloads.iterdir()) == [file] and file.stat().st_size > 0, True)
        contents = file.read_bytes()
        file.unlink()
        return contents

    def exported(self) -> list[dict[str, str]]:
        return read_csv(self.download("Export CSV", "selection.csv"))

    def exported_ids(self) -> list[str]:
        return [row["id"] for row in self.exported()]
