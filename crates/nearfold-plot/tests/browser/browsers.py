"""Starts the system's Chromium and Firefox, each cut off from the network.

CHROMIUM, CHROMEDRIVER, FIREFOX and GECKODRIVER name the programs (default: from the path). With their paths
given, Selenium neither downloads nor reports anything.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.remote.webdriver import WebDriver


def program(variable: str, *names: str) -> str:
    names = (os.environ[variable],) if os.environ.get(variable) else names
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, f"put {names[0]} on the path, or set {variable}"
    return path


@contextmanager
def chromium(downloads: Path, host: str | None = None) -> Iterator[WebDriver]:
    """It can reach only this `host`."""
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = program("CHROMIUM", "chromium"), True
    for flag in [
        "--headless",
        "--enable-unsafe-swiftshader",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND" + (f", EXCLUDE {host}" if host else ""),
    ]:
        options.add_argument(flag)
    # As root, it does not start otherwise.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    preferences = {
        "download.default_directory": str(downloads),
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    options.add_experimental_option("prefs", preferences)
    with webdriver.Chrome(
        options, webdriver.ChromeService(program("CHROMEDRIVER", "chromedriver"))
    ) as driver:
        yield driver


@contextmanager
def screen() -> Iterator[dict[str, str]]:
    """The environment for a window that nobody sees. On Linux, headless Firefox has no WebGL."""
    if sys.platform != "linux":
        yield {"MOZ_HEADLESS": "1"}
        return
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1100x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield {"DISPLAY": f":{int(server.stdout.readline())}", "MOZ_ENABLE_WAYLAND": "0"}
        finally:
            server.terminate()


@contextmanager
def firefox(downloads: Path) -> Iterator[WebDriver]:
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program("FIREFOX", "firefox-esr", "firefox"), True
    # Its driver turns off updates, telemetry and the rest of the background traffic.
    for name, value in {
        "network.dns.disabled": True,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "webgl.force-enabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }.items():
        options.set_preference(name, value)
    with screen() as environment:
        path = program("GECKODRIVER", "geckodriver")
        service = webdriver.FirefoxService(path, env=os.environ | environment)
        with webdriver.Firefox(options, service) as driver:
            yield driver
