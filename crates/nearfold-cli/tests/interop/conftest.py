"""Files that other libraries write are read by the binary in $NEARFOLD, and its files by them."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import flowio
import numpy as np
import pandas as pd
import pytest

MARKERS = ["CD3", "CD4", "CD19"]


class Nearfold:
    def __init__(self, binary: Path) -> None:
        self.binary = binary

    def call(self, line: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([self.binary, *line.split()], input=stdin, capture_output=True, check=False)

    def run(self, line: str, stdin: bytes = b"") -> str:
        """The messages of a run that must succeed."""
        done = self.call(line, stdin)
        assert done.returncode == 0, done.stderr.decode()
        return done.stderr.decode()

    def refusal(self, line: str) -> str:
        done = self.call(line)
        assert done.returncode in (1, 2), done.stderr.decode()
        return done.stderr.decode()

    def matrix(self, line: str, stdin: bytes = b"") -> np.ndarray:
        self.run(f"inspect {line} -o inspected.npy", stdin)
        return np.load("inspected.npy")

    def facts(self, line: str) -> dict[str, Any]:
        done = self.call(f"inspect {line} --json")
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)


@pytest.fixture
def nearfold(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Nearfold:
    """Runs in an empty folder, which is also the test's."""
    binary = Path(os.environ["NEARFOLD"]).resolve()
    monkeypatch.chdir(tmp_path)
    return Nearfold(binary)


@pytest.fixture
def values() -> np.ndarray:
    """Sixty rows of five columns, a third of them zeros."""
    random = np.random.default_rng(0)
    return (random.standard_normal((60, 5)) * (random.random((60, 5)) > 1 / 3)).astype(np.float32)


@pytest.fixture
def events(nearfold: Nearfold) -> pd.DataFrame:
    """Of a.fcs and then b.fcs."""
    values = np.random.default_rng(0).gamma(1, 300, (130, 4)).astype(np.float32) - 20
    for name, part in (("a.fcs", values[:70]), ("b.fcs", values[70:])):
        with Path(name).open("wb") as file:
            flowio.create_fcs(file, part.ravel(), ["FSC-A", "FL1-A", "FL2-A", "FL3-A"], ["", *MARKERS])
    return pd.DataFrame(values, columns=["FSC-A", *MARKERS])
