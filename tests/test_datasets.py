"""The downloads are replaced by the same data from disk, in the form that scikit-fda returns."""

import numpy as np
import pandas as pd
import pytest
import rdata
import skfda.datasets
from helpers import close
from skfda import FDataGrid
from sklearn.utils import Bunch

from fdaext import datasets


def test_el_nino_pairs_each_year_with_the_next():
    data = datasets.load_el_nino()
    assert list(data.table.index[[0, -1]]) == [1950, 2009]
    close(data.table["next_quarter"].iloc[:-1], data.curves.data_matrix[1:, :3, 0].mean(axis=1))


@pytest.mark.filterwarnings("ignore:Unknown encoding")
@pytest.mark.parametrize("name", ["biscuit_dough", "tecator", "canadian_weather", "dti"])
def test_a_download_equals_the_local_copy(name, data_folder, monkeypatch):
    fetch = getattr(datasets, f"fetch_{name}")
    local = fetch()
    curves, table = local.curves, local.table

    def fetch_cran(dataset, package, *, version, converter=None):
        if dataset == "cookie":
            return rdata.read_rda(data_folder / "cookie.rda")
        # Each patient, then a later visit and a control, which must be left out.
        columns = {"cca": curves.data_matrix[:, :, 0], **table}
        frame = {key: np.repeat(np.asarray(value), 3, axis=0) for key, value in columns.items()}
        return {"DTI": {**frame, "visit": np.tile([1, 2, 1], 100), "case": np.tile([1, 1, 0], 100)}}

    def fetch_weather():
        rain = np.broadcast_to(10 ** table.to_numpy()[:, :, None] / 365, curves.data_matrix.shape)
        return Bunch(data=FDataGrid(np.dstack([curves.data_matrix, rain]), curves.grid_points))

    def fetch_tecator():
        return Bunch(data=curves, target=table.to_numpy(), target_names=list(table))

    for stand_in in (fetch_cran, fetch_weather, fetch_tecator):
        monkeypatch.setattr(skfda.datasets, stand_in.__name__, stand_in)
    monkeypatch.delenv("FDAEXT_DATA")
    downloaded = fetch()
    np.testing.assert_allclose(downloaded.curves.data_matrix, curves.data_matrix)
    close(downloaded.curves.grid_points[0], curves.grid_points[0])
    pd.testing.assert_frame_equal(downloaded.table, table, check_like=True)


def test_a_local_copy_of_the_wrong_shape_is_refused(tmp_path, monkeypatch):
    (tmp_path / "dti.csv").write_text("pasat;1;2\n31;0.4;0.5\n")
    monkeypatch.setenv("FDAEXT_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="100 rows and 93 columns"):
        datasets.fetch_dti()
