"""Maps on Vulkan, or on a Mac on Metal. Without an adapter, NEARFOLD_REQUIRE_WGPU=1 makes them fail."""

import os
import sys
from typing import Any

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

import nearfold
from nearfold import TSNE, UMAP

BACKEND = "metal" if sys.platform == "darwin" else "vulkan"


@pytest.fixture
def adapter() -> str:
    device = next(device for device in nearfold.devices() if device["backend"] == BACKEND)
    if not device["usable"]:
        (pytest.fail if os.environ.get("NEARFOLD_REQUIRE_WGPU") == "1" else pytest.skip)(
            device["description"]
        )
    return device["description"]


@pytest.mark.parametrize(
    "estimator", [TSNE(max_iter=100, early_exaggeration_iter=50), UMAP(n_epochs=50)], ids=repr
)
def test_a_map_is_made_on_the_adapter_that_the_report_names(
    estimator: Any, adapter: str, data: np.ndarray, labels: np.ndarray
) -> None:
    fitted, on_cpu = (
        clone(estimator).set_params(backend=backend, random_state=0).fit(data[:200])
        for backend in (BACKEND, "cpu")
    )
    assert (fitted.report_["backend"], fitted.report_["device"]) == (BACKEND, adapter)
    assert "llvmpipe" not in adapter or adapter.endswith("a software adapter")
    judge = KNeighborsClassifier().fit(fitted.embedding_, labels[:200])
    assert judge.score(fitted.transform(data[200:]), labels[200:]) == 1
    # The CPU rounds otherwise, so the same bytes would mean that it did the work.
    assert not np.array_equal(fitted.embedding_, on_cpu.embedding_)


def test_the_limit_on_device_memory_reaches_the_engine(adapter: str, data: np.ndarray) -> None:
    with pytest.raises(MemoryError):
        UMAP(backend=BACKEND, device_memory_limit=1000).fit(data)
    with pytest.raises(MemoryError):
        nearfold.neighbors(data, backend=BACKEND, device_memory_limit=1000)
