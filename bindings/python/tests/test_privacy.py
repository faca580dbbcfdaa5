"""What is written shows no more, and to no more people, than its source."""

import os
import stat
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nearfold
from nearfold import UMAP


@pytest.fixture(autouse=True)
def usual_umask() -> Iterator[None]:
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("private", [0o600, 0o640])
def test_a_model_file_is_no_more_open_than_its_source(private: int, data: np.ndarray, tmp_path: Path) -> None:
    first, copy, mapped, rows = (tmp_path / name for name in ("first", "copy", "mapped", "rows.npy"))
    fitted = UMAP(n_epochs=2).fit(data)
    fitted.save(first)
    assert mode(first) == 0o644
    first.chmod(private)
    nearfold.load(first).save(copy)
    fitted.save(first)
    np.save(rows, data)
    rows.chmod(private & 0o444)
    fitted.fit(np.load(rows, mmap_mode="r")[:100]).save(mapped)
    assert [mode(path) for path in (first, copy, mapped)] == [private] * 3
    assert len(nearfold.load(mapped).embedding_) == 100
    assert len(list(tmp_path.iterdir())) == 4


def test_a_page_stays_private_when_it_is_replaced(data: np.ndarray, tmp_path: Path) -> None:
    (page := tmp_path / "map.html").touch(0o600)
    nearfold.plot(data[:, :2], page)
    assert (mode(page), page.stat().st_size > 0) == (0o600, True)


def test_rows_that_were_filtered_out_leave_no_names(
    data: np.ndarray, labels: np.ndarray, tmp_path: Path
) -> None:
    patient, kept = pd.Series(np.array(["Adams", "Baker", "Clark"])[labels], dtype="category"), labels != 1
    nearfold.plot(data[kept, :2], tmp_path / "filtered.html", color=patient[kept])
    nearfold.plot(data[kept, :2], tmp_path / "own.html", color=patient[kept].cat.remove_unused_categories())
    assert (tmp_path / "filtered.html").read_bytes() == (tmp_path / "own.html").read_bytes()


@pytest.mark.parametrize("permissions", [0o644, 0o640])
@pytest.mark.parametrize("name", ["map.svg", "model"])
def test_links_are_followed_and_read_only_files_are_kept(
    name: str, permissions: int, data: np.ndarray, tmp_path: Path
) -> None:
    write = UMAP(n_epochs=2).fit(data).save if name == "model" else partial(nearfold.plot, data[:, :2])
    (target := tmp_path / name).touch(permissions & 0o444)
    (link := tmp_path / f"latest-{name}").symlink_to(name)
    for path in (target, link):
        with pytest.raises(PermissionError, match="read-only"):
            write(path)
    assert target.stat().st_size == 0
    target.chmod(permissions)
    write(link)
    assert (link.is_symlink(), mode(target), target.stat().st_size > 0) == (True, permissions, True)
