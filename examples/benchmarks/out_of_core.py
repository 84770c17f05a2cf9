"""Fits 10 million curves of 48 points (3.8 GB) from Zarr, on two workers of 1 GB each."""

import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

from fdaext import AutoFLM, CircularFLM, DerivativeFLM, SplineFLM

ROWS, CHUNK = 10_000_000, 100_000
HOURS = np.arange(48) / 2
SLOPE = np.exp(np.sin(2 * np.pi * HOURS / 24)) / 24


def write(folder):
    random = da.random.default_rng(0)
    curves = random.standard_normal((ROWS, 48), chunks=(CHUNK, 48)).cumsum(axis=1) / 7
    curves.to_zarr(Path(folder, "curves.zarr"))
    curves = da.from_zarr(Path(folder, "curves.zarr"))
    noise = random.standard_normal(ROWS, chunks=CHUNK)
    (curves @ SLOPE / 2 + 0.5 * noise).to_zarr(Path(folder, "y.zarr"))
    return da.from_zarr(Path(folder, "y.zarr")), curves


def peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1000


if __name__ == "__main__":
    options = {
        "threads_per_worker": 1,
        "memory_limit": "1GB",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
    ):
        y, curves = write(folder)
        start = time.perf_counter()
        curves.sum().compute()
        print(f"Reading the curves once: {time.perf_counter() - start:.1f} s")
        for model in (CircularFLM, DerivativeFLM, SplineFLM, AutoFLM):
            start = time.perf_counter()
            results = model(y, curves, grid=HOURS).fit()
            seconds = time.perf_counter() - start
            error = ((y - results.predict(curves)) ** 2).mean().compute()
            print(f"{model.__name__}: {seconds:.1f} s; mean squared error {error:.4f} (noise 0.25)")
        print(f"Peak memory of a worker: {max(client.run(peak_megabytes).values())} MB")
