"""The path and type of each field in the JSON that the commands write. Python and R hand them on."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .build import ROOT, nearfold

DATA = "rows.csv --labels digit"
SHORT_TSNE = "--early-iterations 2 --iterations 2"
# Between them they fill every optional part of a report on the CPU. Later ones read what earlier ones wrote.
REPORTING = [
    f"tsne {DATA} {SHORT_TSNE} --pca 5 --search approximate --repulsion fft --arcsinh 5 -o map.csv",
    f"tsne {DATA} {SHORT_TSNE} --landmarks 100 --init spectral -o out.csv",
    f"umap {DATA} --epochs 2 --pca 5 --search approximate --landmarks 100 --save-model umap.model -o out.csv",
    f"transform umap.model {DATA} -o out.csv",
    f"landmarks {DATA} --landmarks 100 -o out.csv",
    f"knn {DATA} --pca 5 --search approximate -o out.npz",
    f"pca {DATA} -o out.csv",
    f"cluster {DATA} --iterations 2 -o out.csv",
]
PRINTING = [
    "evaluate rows.csv map.csv --labels digit --quiet",
    "compare map.csv map.csv --quiet",
    f"inspect {DATA}",
]
KINDS = {bool: "boolean", int: "number", float: "number", str: "text"}


def lines() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = (ROOT / "examples" / "digits.csv").read_text().splitlines(keepends=True)
        (folder / "rows.csv").write_text("".join(rows[:301]))
        for words in map(str.split, REPORTING):
            nearfold(*words, "--quiet", "--report", "report.json", folder=folder)
            yield from fields(f"{words[0]} ", json.loads((folder / "report.json").read_text()))
        for words in map(str.split, PRINTING):
            yield from fields(f"{words[0]} ", json.loads(nearfold(*words, "--json", folder=folder)))


def fields(path: str, value: object) -> Iterator[str]:
    """A field that is null has a line without a type."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from fields(f"{path}.{key}", inner)
    elif isinstance(value, list):
        yield f"{path}: list"
        # Whether a run warns is no promise.
        for inner in [] if path.endswith(".warnings") else value:
            yield from fields(f"{path}[]", inner)
    elif value is not None:
        yield f"{path}: {KINDS[type(value)]}"
