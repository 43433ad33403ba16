import os
import shutil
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


@pytest.fixture(scope="module")
def browser():
    """The browser that CURIOSITY_BROWSER names, or else Chromium on the PATH."""
    named = os.environ.get("CURIOSITY_BROWSER")
    names = [named] if named else ["chromium", "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None and named:
        pytest.fail(f"CURIOSITY_BROWSER is {named!r}, which is not a program")
    if path is None:
        pytest.skip("no Chromium on the PATH; install it, or set CURIOSITY_BROWSER to its path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
