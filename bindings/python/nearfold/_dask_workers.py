"""How the large tasks share a Dask worker.

They take turns, each on all of the worker's cores. So it holds few shards, its other threads are free to move
the next one's rows, and no core waits long for the last task.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import TypeVar

from ._parameters import Run

Settings = TypeVar("Settings", bound=Run)

# By worker, since one process may have several.
_locks: dict[str | None, threading.Lock] = {}


@contextmanager
def worker_lock(settings: Settings) -> Iterator[Settings]:
    """Holds this worker's lock. Yields `settings`, with the worker's threads as the default `n_jobs`."""
    try:
        worker = sys.modules["distributed"].get_worker()
        address, threads = worker.address, worker.state.nthreads
    except (KeyError, ValueError):
        address, threads = None, None
    own = copy(settings)
    own.n_jobs = threads if settings.n_jobs is None else settings.n_jobs
    with _locks.setdefault(address, threading.Lock()):
        yield own


def shards_under_way() -> int:
    """For each worker, one that is searched and one that is gathered; more if that must wait for a thread."""
    try:
        threads = sys.modules["distributed"].get_client().nthreads().values()
    except (KeyError, ValueError):
        threads = ()
    return max(sum(2 if count > 2 else 3 for count in threads), 2)
