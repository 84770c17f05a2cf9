import os
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from skfda import FDataGrid

from fdaext import AutoFLM, CircularFLM, DerivativeFLM, SplineFLM

matplotlib.use("Agg")


@pytest.fixture(params=[CircularFLM, DerivativeFLM, SplineFLM, AutoFLM])
def model(request):
    return request.param


@pytest.fixture(scope="session")
def data_folder():
    if "FDAEXT_DATA" in os.environ:
        return Path(os.environ["FDAEXT_DATA"])
    if os.environ.get("CI"):
        pytest.fail("CI must set FDAEXT_DATA, so that the tests on real data run.")
    pytest.skip("FDAEXT_DATA does not name a folder with the real data sets.")


@pytest.fixture(scope="session")
def real(data_folder):
    """Reads a data set as its curves and a table of the other columns."""

    def read(name):
        table = pd.read_csv(next(data_folder.glob(f"{name}.csv*")))
        points = pd.to_numeric(table.columns, errors="coerce").to_numpy(float)
        on_grid = ~np.isnan(points)
        return FDataGrid(table.loc[:, on_grid].to_numpy(), points[on_grid]), table.loc[:, ~on_grid]

    return read
