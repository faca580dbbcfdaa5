"""The widget, in a real JupyterLab that listens only on this machine."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import browsers
import pytest
from map_page import PATIENCE, soon
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.support.wait import WebDriverWait

CELL = """
import nearfold, pathlib
layout = [[0, 0], [0, 1], [9, 0], [9, 1], [1, 0]]
widget = nearfold.plot(layout, color=["west", "west", "east", "east", "west"], interactive=True)
widget.selection = [0, 1, 4]
widget.observe(lambda change: pathlib.Path("selection.txt").write_text(str(change.new.tolist())), "selection")
widget
"""


@pytest.fixture
def notebook(tmp_path: Path) -> Iterator[str]:
    """Its address."""
    cell = {"cell_type": "code", "source": CELL, "metadata": {}, "outputs": [], "execution_count": None}
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    document = {"cells": [cell], "metadata": kernel, "nbformat": 4, "nbformat_minor": 4}
    (tmp_path / "map.ipynb").write_text(json.dumps(document))
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | dict.fromkeys(folders, str(tmp_path / ".jupyter"))
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.news_url=None"]
    offline = ["--LabApp.extension_manager=readonly"]
    offline.append("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
    command = [sys.executable, "-m", "jupyterlab", *flags, *offline]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            # It writes the page that opens it after the file that describes it.
            soon(lambda: len(list(tmp_path.glob(".jupyter/jpserver-*"))), 2)
            running = json.loads(next(tmp_path.glob(".jupyter/jpserver-*.json")).read_text())
            yield f"{running['url']}lab/tree/map.ipynb?token={running['token']}"
        finally:
            server.terminate()


@pytest.fixture
def driver(tmp_path: Path) -> Iterator[WebDriver]:
    with browsers.chromium(tmp_path, host="127.0.0.1") as driver:
        driver.set_window_size(1400, 1100)
        yield driver


def test_a_selection_goes_both_ways_in_chromium(notebook: str, driver: WebDriver, tmp_path: Path) -> None:
    def find(selector: str):
        return WebDriverWait(driver, PATIENCE).until(lambda _: driver.find_element(By.CSS_SELECTOR, selector))

    driver.get(notebook)
    soon(lambda: "(ipykernel) | Idle" in find("#jp-main-statusbar").text, True)
    find(".jp-CodeCell .cm-content").click()
    ActionChains(driver).key_down(Keys.CONTROL).send_keys(Keys.ENTER).key_up(Keys.CONTROL).perform()
    driver.switch_to.frame(find(".jp-OutputArea iframe"))
    soon(lambda: find("#selected").text.split(" ")[0], "3")
    find("#search").send_keys("east")
    chosen = tmp_path / "selection.txt"
    soon(lambda: chosen.exists() and chosen.read_text(), "[2, 3]")
