"""Builds the workspace as its tests do, and runs what that makes."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def output(*command: str | Path, folder: Path = ROOT) -> str:
    """What a command prints. The user's own settings for nearfold do not reach it."""
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NEARFOLD_")}
    return subprocess.run(
        command, cwd=folder, env=settings, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


@cache
def artifacts() -> dict[tuple[str, str], Path]:
    """The main file of each target, by its name and kind."""
    # Any one test gives the dependencies the features of `cargo test`, so that they are not built again.
    targets = ["--workspace", "--lib", "--bins", "--test", "frozen"]
    printed = output("cargo", "build", "--locked", *targets, "--message-format=json-render-diagnostics")
    return {
        (message["target"]["name"], message["target"]["kind"][0]): Path(message["filenames"][0])
        for message in map(json.loads, printed.splitlines())
        if message["reason"] == "compiler-artifact" and not message["profile"]["test"]
    }


def nearfold(*arguments: str, folder: Path = ROOT) -> str:
    return output(artifacts()["nearfold", "bin"], *arguments, folder=folder)
