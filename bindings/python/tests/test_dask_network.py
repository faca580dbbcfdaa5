"""Workers that share nothing with each other or the client but a network: each has a namespace of its own.

The test runs this file again inside a fresh namespace, so the machine's own network is never touched.
"""

import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import nearfold

ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]


def can_isolate() -> bool:
    has_tools = all(map(shutil.which, ["unshare", "nsenter", "ip"]))
    return has_tools and not subprocess.run([*ISOLATED, "true"], check=False).returncode


def full_fit() -> bytes:
    rows = da.from_array(np.random.default_rng(0).normal(size=(6000, 5)), chunks=(500, -1))
    return nearfold.dask.embed(nearfold.UMAP(n_epochs=20, random_state=1), rows).layout.compute().tobytes()


@pytest.mark.skipif(not can_isolate(), reason="it needs Linux's user namespaces, and iproute2")
def test_a_full_fit_across_network_namespaces(tmp_path: Path) -> None:
    subprocess.run([*ISOLATED, sys.executable, __file__, tmp_path / "layout"], check=True, timeout=240)
    with dask.config.set(scheduler="synchronous"):
        assert (tmp_path / "layout").read_bytes() == full_fit()


def ip(*commands: str, inside: int | None = None) -> None:
    entering = [] if inside is None else ["nsenter", f"--net=/proc/{inside}/ns/net"]
    subprocess.run([*entering, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def start_worker(number: int, scheduler: str, cleanup: ExitStack) -> None:
    command = f"read go; exec {sys.executable} -m distributed.cli.dask_worker {scheduler} --nthreads 1"
    command += f" --host 10.0.0.{number} --no-nanny --no-dashboard"
    worker = cleanup.enter_context(
        subprocess.Popen(["unshare", "--net", "sh", "-c", command], stdin=subprocess.PIPE)
    )
    cleanup.callback(worker.kill)
    while Path("/proc/self/ns/net").samefile(f"/proc/{worker.pid}/ns/net"):
        time.sleep(0.01)
    ip(
        f"link add to{number} type veth peer name own netns {worker.pid}",
        f"link set to{number} master hub up",
    )
    ip("link set lo up", f"address add 10.0.0.{number}/24 dev own", "link set own up", inside=worker.pid)
    worker.stdin.close()


if __name__ == "__main__":
    ip("link set lo up", "link add hub type bridge", "address add 10.0.0.1/24 dev hub", "link set hub up")
    with ExitStack() as cleanup:
        cluster = cleanup.enter_context(LocalCluster(n_workers=0, host="10.0.0.1", dashboard_address=None))
        client = cleanup.enter_context(Client(cluster))
        for number in (2, 3):
            start_worker(number, cluster.scheduler_address, cleanup)
        client.wait_for_workers(2, timeout=120)
        Path(sys.argv[1]).write_bytes(full_fit())
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
