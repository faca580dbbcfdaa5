"""Awkward arrays, forks, threads and interrupts, for both methods."""

import multiprocessing
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest

from nearfold import TSNE, UMAP, NearfoldWarning


@pytest.fixture(params=[TSNE, UMAP])
def make(request: Any) -> Callable:
    """Makes an estimator of either method, which takes so many steps after any early ones."""

    def estimator(steps: int = 10) -> Any:
        length = {"max_iter": 250 + steps} if request.param is TSNE else {"n_epochs": steps}
        return request.param(random_state=0, n_jobs=2, **length)

    return estimator


def read_only(array: np.ndarray) -> np.ndarray:
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def test_every_kind_of_array_gives_one_map_and_stays_as_it_was(make: Callable) -> None:
    plain = (np.random.default_rng(0).random((120, 40)) < 0.5).astype(np.float32)
    arrays = [plain.astype(kind) for kind in ("f4", "f2", ">f4", ">f8", "i1", ">u8", "?")]
    arrays += [np.asfortranarray(plain), read_only(plain), np.repeat(plain, 2, axis=0)[::2]]
    arrays += [plain[::-1, ::-1].copy()[::-1, ::-1]]
    expected = make().fit_transform(plain.copy())
    for array in arrays:
        assert np.array_equal(make().fit_transform(array), expected)
        assert np.array_equal(array, plain)


@pytest.mark.parametrize("hole", [np.nan, np.inf])
def test_a_hole_is_located_in_any_order_of_storage(make: Callable, hole: float, data: np.ndarray) -> None:
    data[7, 3] = hole
    for array in (data, np.asfortranarray(data, float)):
        with pytest.raises(ValueError, match="row 7, column 3"):
            make().fit(array)


def test_copies_are_counted(make: Callable, data: np.ndarray) -> None:
    with pytest.warns(NearfoldWarning, match="101 rows are at distance 0"):
        fitted = make().fit(np.vstack([data, np.repeat(data[:1], 100, axis=0)]))
    assert fitted.report_["repeated_rows"] == 101


def test_a_forked_child_repeats_its_parent(make: Callable, data: np.ndarray) -> None:
    expected = make().fit_transform(data)

    def child() -> None:
        assert np.array_equal(make().fit_transform(data), expected)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


def test_two_threads_fit_at_once(make: Callable, data: np.ndarray) -> None:
    def fit(rows: np.ndarray) -> np.ndarray:
        return make(100).fit_transform(rows)

    inputs = [data, data[::-1]]
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(list(pool.map(fit, inputs)), [fit(rows) for rows in inputs])


@pytest.mark.parametrize("shape", [(200, 8), (60_000, 200)], ids=["layout", "search"])
def test_ctrl_c_stops_a_fit_and_python_goes_on(make: Callable, shape: tuple, data: np.ndarray) -> None:
    expected, rows = make().fit_transform(data), np.random.default_rng(0).random(shape, np.float32)
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    # A shell starts background jobs with the signal ignored.
    earlier, began = signal.signal(signal.SIGINT, signal.default_int_handler), time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        make(10**8).fit(rows)
    signal.signal(signal.SIGINT, earlier)
    # The promise is one second; the rest is room for a busy test machine.
    assert time.monotonic() - began < 0.5 + 3
    assert np.array_equal(make().fit_transform(data), expected)
