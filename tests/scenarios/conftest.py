import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def loopback():
    """Settings that keep a Dask cluster on this machine."""
    return {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, loopback):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, **loopback) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
        command += ["--no-nanny", "--nthreads", "2"]
        elsewhere = tmp_path_factory.mktemp("workers")
        workers = [subprocess.Popen(command, cwd=elsewhere) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=60)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
