"""A real cluster of two processes."""

import gc
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin, get_worker

import nearfold
from nearfold import TSNE, UMAP


@pytest.fixture(scope="module")
def client() -> Iterator[Client]:
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client


def test_an_array_equals_a_local_transform(client: Client, data: np.ndarray, labels: np.ndarray) -> None:
    array = da.from_array(data, chunks=((100, 0, 2, 138), 4))
    model = nearfold.dask.fit(UMAP(landmarks=0.5, n_epochs=50), array)
    layout, local = nearfold.dask.transform(model, array).compute(), model.compute()
    assert len(local.embedding_) == 120
    assert layout.tobytes() == local.transform(data).tobytes()
    assert nearfold.evaluate(data, layout, labels)["knn_accuracy"] == 1


def test_a_frame_keeps_its_index(client: Client, data: np.ndarray) -> None:
    frame = pd.DataFrame(data, np.arange(len(data)) * 3, list("abcdefgh"))
    parts, estimator = dd.from_pandas(frame, npartitions=5), TSNE(landmarks=100, random_state=1)
    local = nearfold.dask.fit(estimator, parts).compute().set_output(transform="pandas")
    layout = nearfold.dask.fit_transform(estimator, parts).compute()
    pd.testing.assert_frame_equal(layout, local.transform(frame), check_exact=True)


def test_a_model_goes_to_each_worker_once(client: Client, data: np.ndarray, tmp_path: Path) -> None:
    class Traced(UMAP):
        # Named on arrival: a task that changed the model could break its pickling in another thread, and Dask
        # waits for such a transfer for ever.
        def __setstate__(self, state: dict[str, Any]) -> None:
            super().__setstate__(state | {"copy_name": os.urandom(8).hex()})

        def _place(self, matrix: Any) -> Any:
            (tmp_path / f"{os.getpid()} {self.copy_name}").touch()
            return super()._place(matrix)

    model = Traced(n_epochs=10).fit(data)
    nearfold.dask.transform(model, da.from_array(data, chunks=(8, -1))).compute()
    workers = [path.name.split()[0] for path in tmp_path.iterdir()]
    assert len(workers) == len(set(workers)) > 0


@pytest.mark.parametrize("is_frame", [False, True], ids=["array", "frame"])
@pytest.mark.parametrize("step", ["fit", "transform", "transform by a local model"])
def test_partitions_do_not_pile_up(
    client: Client, data: np.ndarray, tmp_path: Path, step: str, is_frame: bool
) -> None:
    parts, part_rows, columns = 80, 7, list("abcdefgh")

    def read(number: int) -> Any:
        store = get_worker().data
        held = sum(getattr(store.get(key), "shape", None) == (part_rows, 8) for key in list(store))
        (tmp_path / str(held)).touch()
        rows = np.random.default_rng(number).random((part_rows, 8)).astype(data.dtype)
        return pd.DataFrame(rows, columns=columns) if is_frame else rows

    if is_frame:
        whole = pd.DataFrame(data, columns=columns)
        source, small = dd.from_map(read, range(parts), meta=whole[:0]), dd.from_pandas(whole, npartitions=2)
    else:
        chunks, whole, small = ((part_rows,) * parts, (8,)), data, da.from_array(data)
        source = da.map_blocks(lambda block_id: read(block_id[0]), chunks=chunks, meta=data[:0])
    estimator = UMAP(landmarks=2 * parts, n_epochs=10)
    if step == "fit":
        nearfold.dask.fit(estimator, source)
    else:
        model = nearfold.dask.fit(estimator, small) if step == "transform" else estimator.fit(whole)
        nearfold.dask.transform(model, source).compute()
    assert max(int(path.name) for path in tmp_path.iterdir()) < parts / 8


def test_mistakes_show_before_any_partition_is_placed(client: Client, data: np.ndarray) -> None:
    array = da.from_array(data, chunks=(100, -1))
    with pytest.raises(ValueError, match="landmarks is 500"):
        nearfold.dask.fit(UMAP(landmarks=500), array)
    with pytest.raises(ValueError, match="min_dist is -1"):
        nearfold.dask.fit(UMAP(min_dist=-1), array)
    with pytest.raises(ValueError, match="3 columns, but the model has 8"):
        nearfold.dask.transform(UMAP(n_epochs=5).fit(data), array[:, :3])


def test_killing_the_models_worker_changes_nothing(client: Client, data: np.ndarray, tmp_path: Path) -> None:
    array = da.from_array(data, chunks=(10, -1))
    model = nearfold.dask.fit(UMAP(landmarks=100, n_epochs=50), array)
    expected, pids = model.compute().transform(data), client.run(os.getpid)
    victim = pids[client.who_has()[model.key][0]]

    def dying(block: np.ndarray) -> np.ndarray:
        if os.getpid() == victim:
            if (tmp_path / "begun").exists():
                os.kill(victim, signal.SIGKILL)
            (tmp_path / "begun").touch()
        return block

    layout = nearfold.dask.transform(model, array).map_blocks(dying, meta=expected[:0]).compute()
    assert victim not in client.run(os.getpid).values()
    assert layout.tobytes() == expected.tobytes()


def cloud(chunk_rows: int = 500) -> da.Array:
    return da.from_array(np.random.default_rng(0).normal(size=(12_000, 5)), chunks=(chunk_rows, -1))


def test_a_full_fit_is_the_same_on_any_cluster(client: Client) -> None:
    estimator = UMAP(n_epochs=20, random_state=1)
    layout = nearfold.dask.embed(estimator, cloud()).layout.compute()
    with dask.config.set(scheduler="synchronous"):
        assert layout.tobytes() == nearfold.dask.embed(estimator, cloud()).layout.compute().tobytes()


def test_a_frames_map_stays_on_the_cluster(client: Client, data: np.ndarray) -> None:
    frame = pd.DataFrame(data, np.arange(len(data)) * 3, list("abcdefgh"))
    layout = nearfold.dask.embed(UMAP(n_epochs=5), dd.from_pandas(frame, npartitions=4)).layout
    gc.collect()
    # A round trip, in which the scheduler drops what is no longer wanted.
    client.submit(time.sleep, 0.5).result()
    assert layout.compute().index.equals(frame.index)


def test_no_worker_holds_all_rows_or_all_shards(client: Client) -> None:
    class Watch(WorkerPlugin):
        def setup(self, worker: Any) -> None:
            self.worker, worker.most_rows = worker, 0

        def transition(self, *_: Any, **__: Any) -> None:
            store = self.worker.data
            held = sum(len(store[key][0]) for key in list(store) if str(key[0]).startswith("piece-"))
            self.worker.most_rows = max(self.worker.most_rows, held)

    client.register_plugin(Watch(), "watch")
    found = nearfold.dask.neighbors(cloud(2000))
    client.unregister_worker_plugin("watch")
    most = max(client.run(lambda dask_worker: dask_worker.most_rows).values())
    assert found.report["search"]["overlap"] > 1.2
    assert 0 < most < 0.75 * len(cloud())


def test_a_search_survives_the_loss_of_a_worker(client: Client, tmp_path: Path) -> None:
    class Die(WorkerPlugin):
        def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
            if finish == "memory" and str(key[0]).startswith("search-") and key[1] > 5 and not died.exists():
                died.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    died, expected = tmp_path / "died", nearfold.dask.neighbors(cloud()).indices.compute()
    client.wait_for_workers(2)
    client.register_plugin(Die(), "die")
    found = nearfold.dask.neighbors(cloud()).indices.compute()
    client.unregister_worker_plugin("die")
    assert died.exists()
    assert found.tobytes() == expected.tobytes()
