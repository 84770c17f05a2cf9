"""Downloads are replaced by R's own file, or by a few made-up values in the form that R has."""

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


@pytest.fixture
def download(monkeypatch):
    def replace(name, stand_in):
        monkeypatch.delenv("FDAEXT_DATA", raising=False)
        monkeypatch.setattr(skfda.datasets, name, stand_in)

    return replace


@pytest.mark.filterwarnings("ignore:Unknown encoding")
def test_the_doughs_from_rs_file_equal_the_local_copy(data_folder, download):
    local = datasets.fetch_biscuit_dough()
    download("fetch_cran", lambda *_, version: rdata.read_rda(data_folder / "cookie.rda"))
    downloaded = datasets.fetch_biscuit_dough()
    np.testing.assert_allclose(downloaded.curves.data_matrix, local.curves.data_matrix)
    close(downloaded.curves.grid_points[0], local.curves.grid_points[0])
    pd.testing.assert_frame_equal(downloaded.table, local.table, check_like=True)


def test_dti_keeps_the_first_visit_of_each_patient(download):
    columns = {"visit": [1, 1, 2, 1], "case": [0, 1, 1, 1], "pasat": [np.nan, 31, 35, 58]}
    columns |= {"sex": ["male", "female", "female", "male"], "cca": np.outer(range(4), np.ones(93))}
    frame = {name: np.array(column) for name, column in columns.items()}
    download("fetch_cran", lambda *_, version, converter: {"DTI": frame})
    data = datasets.fetch_dti()
    assert data.table.to_dict("list") == {"pasat": [31, 58], "sex": ["female", "male"]}
    assert list(data.curves.data_matrix[:, 0, 0]) == [1, 3]


def test_dti_visits_keep_the_controls_and_drop_gaps(download):
    frame = {"ID": [7, 9, 9, 4], "case": [0, 1, 1, 1], "sex": ["male", "female", "female", "male"]}
    frame["cca"] = np.outer([1, 2, 3, np.nan], np.ones(93))
    download("fetch_cran", lambda *_, version, converter: {"DTI": frame})
    table = datasets.fetch_dti_visits().table
    assert table[["subject", "case"]].to_numpy().tolist() == [[0, False], [1, True], [1, True]]


def test_the_mixtures_array_is_laid_out_like_the_local_copy(data_folder, download):
    local = datasets.fetch_mixtures()
    spectra = local.curves.data_matrix[:, :, 0].reshape(12, 34, 401).transpose(1, 2, 0)
    raw = {"fractions": np.outer(local.table["ethanediol"][:34], [0, 1, 0]), "xspectra": spectra}
    download("fetch_cran", lambda *_: {"Mixture": raw})
    assert datasets.fetch_mixtures().curves.equals(local.curves)
    pd.testing.assert_frame_equal(datasets.fetch_mixtures().table, local.table)


def test_adelaides_weekdays_are_interleaved(download):
    days = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]

    def weeks(name, *_, version, converter):
        return {
            name: {"y": np.ones((48, 1)) * [1 + days.index(name[:3]), 8 + days.index(name[:3])]}
        }

    download("fetch_cran", weeks)
    data = datasets.fetch_adelaide()
    close(data.curves.data_matrix[:, 5, 0], np.arange(1, 15))
    close(data.table["log_peak_demand"], np.log(np.arange(1, 15)))


def test_weather_has_temperature_curves_and_the_years_precipitation(download):
    daily = FDataGrid([[[-5, 40], [20, 60]], [[3, 999], [9, 1]]], [100, 200])
    download("fetch_weather", lambda: Bunch(data=daily))
    data = datasets.fetch_canadian_weather()
    close(data.curves.data_matrix[:, :, 0], [[-5, 20], [3, 9]])
    close(data.table["log10_precipitation"], [2, 3])


def test_tecators_responses_keep_their_names(download):
    raw = Bunch(
        data=FDataGrid([[1, 2]], [850, 1050]), target=[[60, 22]], target_names=["water", "fat"]
    )
    download("fetch_tecator", lambda: raw)
    data = datasets.fetch_tecator()
    assert (data.table["fat"].item(), data.curves.domain_range) == (22, ((850, 1050),))


def test_a_local_copy_of_the_wrong_shape_is_refused(tmp_path, monkeypatch):
    (tmp_path / "dti.csv").write_text("pasat;1;2\n31;0.4;0.5\n")
    monkeypatch.setenv("FDAEXT_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="100 rows and 93 columns"):
        datasets.fetch_dti()
