"""The page in a sandboxed frame, sharing its selection with the document around it."""

import base64
import html
import json
import re
import zlib
from pathlib import Path

from map_page import MapPage, read_csv, soon
from selenium.webdriver import Keys

HOST = """<!doctype html><meta charset="utf-8"><body style="margin: 0">
<script>
  var [heard, rows] = [[], Uint32Array.of(30, 2, 999)];
  onmessage = ({{ data }}) => heard.push([data.nearfold, data.rows && [...data.rows]]);
  const send = () => frames[0].postMessage({{ nearfold: "select", rows }}, "*");
</script>
<iframe width="900" height="600"
  sandbox="allow-scripts allow-downloads allow-modals" srcdoc="{page}"></iframe>
<button onclick="send()">Send</button>"""


def as_widget(page: str) -> str:
    """Only the Python package writes one, and it differs in a flag."""

    def flagged(block: re.Match[str]) -> str:
        description = json.loads(zlib.decompress(base64.b64decode(block[0]))) | {"isWidget": True}
        return base64.b64encode(zlib.compress(json.dumps(description).encode())).decode()

    return re.sub(r'(?<=id="description">)[^<]+', flagged, page)


def test_a_widget_reports_its_selection_and_takes_one_without_an_echo(squares: MapPage, folder: Path) -> None:
    page = as_widget((folder / "0.html").read_text(encoding="utf-8"))
    (folder / "host.html").write_text(HOST.format(page=html.escape(page)), encoding="utf-8")
    driver = squares.driver
    driver.get((folder / "host.html").as_uri())
    soon(lambda: driver.execute_script("return heard.splice(0)"), [["ready", None]])
    squares.press("Send")
    driver.switch_to.frame(0)
    try:
        squares.expect("#results li", "east-02", "north-10")
        squares.press("east")
        squares.name("Pole")
        assert "will be lost" in squares.texts("#storage")[0]
        assert read_csv(squares.download("Export names", "names.csv"))[30]["name"] == "Pole"
        squares.search("west-44")
        squares.type(Keys.ESCAPE)
        assert not squares.problems()
    finally:
        driver.switch_to.default_content()
    soon(lambda: driver.execute_script("return heard"), [["selection", rows] for rows in ([30], [74], [])])
