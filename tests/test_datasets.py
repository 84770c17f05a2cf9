import numpy as np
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
def test_biscuit_dough_is_parsed_from_the_r_file(data_folder, real, monkeypatch):
    monkeypatch.setattr(
        skfda.datasets, "fetch_cran", lambda *_: rdata.read_rda(data_folder / "cookie.rda")
    )
    data, (curves, table) = datasets.fetch_biscuit_dough(), real("cookie")
    close(data.curves.data_matrix, curves.data_matrix)
    close(data.curves.grid_points[0], curves.grid_points[0])
    for name in table:
        assert list(data.table[name]) == list(table[name])


def test_the_other_fetchers_reshape_what_scikit_fda_returns(monkeypatch):
    values = np.arange(1.0, 13).reshape(2, 3, 2)
    weather = Bunch(data=FDataGrid(values, [0, 1, 2], sample_names=["a", "b"]))
    meat = Bunch(
        data=FDataGrid(values[:, :, 0]), target=values[:, 0], target_names=["fat", "water"]
    )
    monkeypatch.setattr(skfda.datasets, "fetch_weather", lambda: weather)
    monkeypatch.setattr(skfda.datasets, "fetch_tecator", lambda: meat)
    data = datasets.fetch_canadian_weather()
    close(data.curves.data_matrix, values[:, :, :1])
    close(data.table.loc["b", "log10_precipitation"], np.log10(8 + 10 + 12))
    close(datasets.fetch_tecator().table["water"], [2, 8])
