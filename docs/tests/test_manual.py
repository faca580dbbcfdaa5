"""The manual's examples run, each page from top to bottom in a folder of its own, and its links resolve.
So do the commands and flags that its prose suggests.

The command is the binary in $NEARFOLD. scripts/check-r runs the examples in R, and cargo those in Rust.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anndata
import flowio
import inputs
import nearfold
import numpy as np
import pandas as pd
import prose
import pytest
from blocks import PAGES, ROOT, examples
from sklearn.neighbors import KNeighborsClassifier

RECIPES = ROOT / "docs/recipes.md"


@pytest.fixture(scope="session")
def files(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("inputs")
    inputs.write_all(folder)
    return folder


@pytest.fixture(autouse=True)
def _folder(files: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    binary = Path(os.environ["NEARFOLD"]).resolve(strict=True)
    monkeypatch.setenv("PATH", str(binary.parent), prepend=os.pathsep)
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))


def shell(script: str) -> str:
    # The binary that the tests built stands in for a release build, which would take minutes more.
    words = ["bash", "-euo", "pipefail", "-c", script.replace("cargo run --release -- ", "nearfold ")]
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


def run(page: Path) -> None:
    variables: dict[str, Any] = {}
    for block in examples(page.read_text("utf-8")):
        match block.language:
            case "sh":
                shell(block.code)
            case "console":
                command, _, printed = block.code.removeprefix("$ ").partition("\n")
                assert shell(command) == printed
            case "python":
                exec(compile("\n" * block.line + block.code, page, "exec"), variables)
            case "rust":
                included = (ROOT / "crates/nearfold-cli/src/lib.rs").read_text()
                assert f'/{page.name}")]' in included, "the page is not among nearfold-cli's doctests"
            case "r":
                pass
            case other:
                raise ValueError(
                    f"{page.name}, line {block.line}: nothing runs a block of {other!r}; "
                    "if it cannot run, put <!-- not run: REASON --> above it"
                )


def follow_advice(page: Path) -> None:
    """Runs what the prose suggests, each time on a copy of the files that the page's examples left."""
    suggestions = prose.suggestions(page.name, page.read_text("utf-8"))
    if suggestions:
        shell(prose.SETUP)

    def failure(suggestion: prose.Suggestion) -> str:
        with TemporaryDirectory() as folder:
            shutil.copytree(".", folder, dirs_exist_ok=True)
            words = shlex.split(suggestion.line)
            done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
        return f"`{suggestion.span}`: {suggestion.line}\n{done.stderr}" if done.returncode else ""

    failures = "".join(map(failure, suggestions))
    assert not failures, failures


@pytest.mark.parametrize("page", [page for page in PAGES if page != RECIPES], ids=lambda page: page.name)
def test_examples_run(page: Path) -> None:
    run(page)
    follow_advice(page)


def test_the_recipes_give_what_they_promise() -> None:
    run(RECIPES)
    cells, later_cells = anndata.read_h5ad("mapped.h5ad"), anndata.read_h5ad("later.h5ad")
    named, types = anndata.read_h5ad("named.h5ad"), list(np.repeat(inputs.TYPES, [45, 35, 25]))
    assert list(named.obs["cell_type"]) == 2 * types
    assert list(later_cells.obs["predicted_cell_type"]) == types
    np.testing.assert_array_equal(named.obsm["X_umap"], cells.obsm["X_umap"])

    pooled, later = flowio.FlowData("pooled.fcs"), flowio.FlowData("later-mapped.fcs")
    assert pooled.pnn_labels[-4:] == ["sample", "umap1", "umap2", "cluster"]
    groups = np.arange(300) % 3
    judge = KNeighborsClassifier().fit(pooled.as_array()[:, -3:-1], groups)
    assert judge.score(later.as_array()[:, -4:-2], groups[:150]) == 1
    assert later.pnn_labels[-2:] == ["predicted_cell_type", "predicted_cell_type_confidence"]
    assert len(set(zip(later.as_array()[:, -2], groups[:150], strict=True))) == 3
    with pytest.warns(nearfold.NearfoldWarning, match="must be compensated already"):
        nearfold.load("panel.model")

    old, new, places = pd.read_parquet("map.parquet"), pd.read_parquet("added.parquet"), ["umap1", "umap2"]
    assert KNeighborsClassifier().fit(old[places], old["topic"]).score(new[places], new["topic"]) == 1
    assert list(new["id"]) == list(range(300, 330))
    follow_advice(RECIPES)


def test_advice_is_tried_on_the_command_that_it_follows() -> None:
    page = (
        "```sh\nnearfold umap a.h5ad --obsm X --cluster -o b.csv\n```\nPut `--pca 3` in place of `--obsm X`."
    )
    first = prose.suggestions("page.md", page)[0]
    assert first.line == "nearfold umap a.h5ad --cluster -o b.csv --pca 3"


@pytest.mark.parametrize(
    ("advice", "error"),
    [
        ("Add `--no-such-flag`.", ValueError),
        ("Add `--max-step X`.", ValueError),
        ("Run `other --pca 3`.", ValueError),
        ("Add `--pca 3000`.", AssertionError),
        ("Run `nearfold umap absent.csv -o map.csv`.", AssertionError),
    ],
)
def test_broken_or_unknown_advice_fails(advice: str, error: type[Exception], tmp_path: Path) -> None:
    (tmp_path / "page.md").write_text(advice)
    with pytest.raises(error):
        follow_advice(tmp_path / "page.md")


@pytest.mark.parametrize(
    ("block", "error"),
    [
        ("```ruby\nputs 1\n```", ValueError),
        ("```\nnearfold devices\n```", ValueError),
        ("```sh\nnearfold devices", ValueError),
        ("<!-- not run: -->\n```sh\nnearfold absent\ntrue\n```", subprocess.CalledProcessError),
        ("- An item\n  ```python\n  1 / 0\n  ```", ZeroDivisionError),
        ("```console\n$ echo one\ntwo\n```", AssertionError),
        ("```rust\nfn main() {}\n```", AssertionError),
    ],
)
def test_a_broken_or_unknown_example_fails(block: str, error: type[Exception], tmp_path: Path) -> None:
    (tmp_path / "page.md").write_text(block)
    with pytest.raises(error):
        run(tmp_path / "page.md")


def test_links_lead_to_a_file_and_a_heading() -> None:
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(
            r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8").lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}
