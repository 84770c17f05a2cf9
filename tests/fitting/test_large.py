"""Many blocks, memory maps and Dask, and the digits that they must not cost."""

import os
import subprocess
import sys
import threading
import time
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from helpers import HOURS, close, daily
from skfda import FDataGrid
from skfda.representation.basis import BSplineBasis

from fdaext import CircularFLM, SplineFLM

Y, CLEAN = daily(10_000)
X = CLEAN + 0.1 * np.random.default_rng(1).standard_normal(CLEAN.shape)


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.mark.parametrize("noise", [0, 1e-7, 1e-4, 0.1])
def test_long_data_matches_dense_least_squares(noise):
    """Well- and ill-conditioned blocks take different routes to the summary."""
    random = np.random.default_rng(2)
    curves, weights = (
        CLEAN + noise * random.standard_normal(CLEAN.shape),
        random.uniform(1, 2, 10_000),
    )
    spectrum = np.fft.rfft(curves)[:, : 6 if noise else 4]
    design = np.column_stack([np.ones(10_000), spectrum.real, spectrum.imag[:, 1:]])
    root = np.sqrt(weights)
    expected = design @ np.linalg.lstsq(root[:, None] * design, root * Y)[0]
    close(CircularFLM(Y, curves, weights=weights).fit(m=11).fittedvalues, expected)


@pytest.mark.parametrize(("name", "response"), [("cookie", "fat"), ("tecator", "fat")])
@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("copies", [1, 30])
def test_spectra_match_a_dense_svd(real, name, response, offset, copies):
    curves, table = real(name)
    grid, y = curves.grid_points[0], np.tile(table[response].to_numpy(), copies)
    spectra = np.tile(curves.data_matrix[:, :, 0], (copies, 1)) + offset
    basis = BSplineBasis((0, 1), 40)
    centred = FDataGrid(spectra - spectra[0], (grid - grid[0]) / np.ptp(grid)).to_basis(basis)
    design = (centred - centred.mean()).coefficients @ np.linalg.cholesky(basis.gram_matrix())
    scores, sizes, _ = np.linalg.svd(design, full_matrices=False)
    kept = sizes**2 / (sizes**2 + len(y) * 1e-13)
    expected = y.mean() + scores @ (kept * ((y - y.mean()) @ scores))
    model = SplineFLM(
        y,
        spectra,
        grid=grid,
        basis=BSplineBasis((grid[0], grid[-1]), 40),
        operator=0,
        groups=np.arange(len(y)),
    )
    assert np.abs(model.fit(penalty=1e-13).predict(spectra) - expected).max() < 1e-6 * y.std()


@pytest.mark.parametrize(("name", "response"), [("cookie", "water"), ("tecator", "fat")])
def test_an_offset_on_spectra_changes_no_default_fit(model, real, name, response):
    curves, table = real(name)
    shifted = curves + 1e6
    y, exact = table[response].to_numpy(), shifted - 1e6  # the same rounding in both
    difference = model(y, shifted).fit().predict(shifted) - model(y, exact).fit().predict(exact)
    assert np.abs(difference).max() < 1e-6 * y.std()


def test_memory_map(model, tmp_path):
    np.save(tmp_path / "curves.npy", X)
    mapped = np.load(tmp_path / "curves.npy", mmap_mode="r")
    close(model(Y, mapped, grid=HOURS).fit().predict(mapped), model(Y, X).fit().fittedvalues)


@pytest.mark.parametrize("chunks", [(10_000, 24), (777, 5), ((1, 0, 9, 9990), (24,))])
def test_dask_on_a_cluster_matches_memory(model, client, chunks):
    z = np.cos(np.arange(10_000))
    expected = model(Y, X, z, grid=HOURS).fit(cov_type="HC1")
    with client.as_current():
        curves = da.from_array(X, chunks)
        results = model(da.from_array(Y, 3000), curves, z, grid=HOURS).fit(cov_type="HC1")
        lazy = results.predict(curves, z)
        assert isinstance(lazy, da.Array)
        close(lazy.compute(), expected.fittedvalues)
        close(results.params, expected.params)
        close(results.bse, expected.bse)


@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_dask_with_gaps_on_the_local_scheduler(missing):
    gappy = X.copy()
    gappy[::9, 3] = np.nan
    masked = np.ma.masked_equal(np.nan_to_num(gappy, nan=-999), -999)
    results = SplineFLM(Y, da.from_array(masked, (3000, 24)), missing=missing).fit()
    close(results.resid, SplineFLM(Y, gappy, missing=missing).fit().resid)
    with pytest.raises(ValueError, match="1112 of 10000 rows"):
        SplineFLM(Y, da.from_array(gappy, (3000, 24))).fit()


def test_a_fit_survives_losing_a_worker(client, tmp_path):
    def slow(block):
        (tmp_path / str(block[0, 0])).touch()
        time.sleep(0.1)
        return block

    stopped_after = []

    def stop_a_worker():
        deadline = time.monotonic() + 60
        while len(list(tmp_path.iterdir())) < 10 and time.monotonic() < deadline:
            time.sleep(0.02)
        stopped_after.append(len(list(tmp_path.iterdir())))
        client.restart_workers([next(iter(client.nthreads()))])

    curves = da.from_array(X, (250, 24)).map_blocks(slow, meta=X[:0])
    stopper = threading.Thread(target=stop_a_worker)
    stopper.start()
    with client.as_current():
        results = CircularFLM(Y, curves, grid=HOURS, period=24).fit()
    stopper.join()
    assert 10 <= stopped_after[0] < 40
    close(results.params, CircularFLM(Y, X, grid=HOURS).fit().params)


THREAD_CHECK = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info, threadpool_limits
from fdaext import SplineFLM, simulate

def threads():
    return {item["num_threads"] for item in threadpool_info() if item["user_api"] == "blas"}

def limited():
    with threadpool_limits(1):
        return threads()

sample, before = simulate.with_derivatives(seed=0), threads()
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda _: SplineFLM(sample.y, sample.X).fit().conf_band(), range(60)))
    assert threads() == before, "not restored"
    SplineFLM(sample.y, sample.X).fit()
    assert pool.submit(limited).result() == {1}, "other threads cannot set a limit"
"""


def test_blas_threads_are_restored_and_left_to_other_threads():
    """In a new process, because the setting belongs to the process."""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", THREAD_CHECK], env=environment, check=True)


def test_a_fit_inside_a_task_does_not_hold_up_its_own_pass():
    def fit(y, curves):
        return SplineFLM(y, da.from_array(curves, (50, 24))).fit().params

    options = {"processes": False, "dashboard_address": "127.0.0.1:0", "set_as_default": False}
    with Client(n_workers=1, threads_per_worker=1, **options) as lone:
        params = lone.submit(fit, Y[:200], X[:200]).result(timeout=30)
    close(params, SplineFLM(Y[:200], X[:200]).fit().params)


def added_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_intervals_and_the_test_of_linearity_do_not_copy_many_rows():
    random = np.random.default_rng(0)
    X = random.standard_normal((150_000, 48)).cumsum(axis=1)
    results = SplineFLM(X[:, ::5].sum(axis=1) / 30 + random.standard_normal(len(X)), X).fit()
    for work in (lambda: results.get_prediction(X), results.test_linearity):
        assert added_memory(work) < 0.5 * X.nbytes


def test_a_gap_in_long_curves_does_not_copy_them():
    random = np.random.default_rng(0)
    X = random.standard_normal((3000, 8000)).cumsum(axis=1)
    y = X[:, ::500].sum(axis=1) / 300 + random.standard_normal(len(X))
    X[5, 77] = np.nan
    assert added_memory(lambda: SplineFLM(y, X, missing="impute").fit()) < 0.6 * X.nbytes


def test_held_out_errors_of_many_rows_match_their_leverages():
    results = SplineFLM(*daily(3000, noise=3)).fit(penalty=1e-4)
    exact = results.resid / (1 - results.get_influence().hat_matrix_diag)
    close(results.resid + results.fittedvalues - results.held_out, exact, 1e-4)
