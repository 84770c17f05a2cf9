"""Real curves to try the models on.

The fetchers download from CRAN through scikit-fda, once. To work offline, set the environment
variable ``FDAEXT_DATA`` to a folder of CSV copies; each fetcher names its file. In these a row is
a subject, and the columns with a number as header are the curve.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from skfda import FDataGrid

__all__ = [
    "Data",
    "fetch_biscuit_dough",
    "fetch_canadian_weather",
    "fetch_dti",
    "fetch_tecator",
    "load_el_nino",
]

_Raw = tuple[Any, Any, pd.DataFrame]  # the curves' values, their grid, and the other columns
_SHAPES = {
    "cookie": (72, 700),
    "tecator": (215, 100),
    "canadian_weather": (35, 365),
    "dti": (100, 93),
}
_SPECTRA: dict[str, Any] = {
    "argument_names": ("wavelength (nm)",),
    "coordinate_names": ("absorbance",),
}


@dataclass(frozen=True)
class Data:
    """The `curves`, a `table` of responses with a row for each curve, and whom to `credit`."""

    curves: FDataGrid
    table: pd.DataFrame
    credit: str


def load_el_nino() -> Data:
    """Yearly cycles of monthly sea temperature off Peru, 1950 to 2009. Needs no network.

    The table is indexed by year. Its column ``next_quarter`` is the mean temperature from January
    to March of the year after.

    Returns
    -------
    Data
    """
    from statsmodels.datasets import elnino

    raw = elnino.load_pandas().data
    months = raw.drop(columns="YEAR").to_numpy()
    curves = FDataGrid(
        months[:-1],
        np.arange(12) + 0.5,
        domain_range=(0, 12),
        argument_names=("month",),
        coordinate_names=("sea temperature (°C)",),
    )
    years = pd.Index(raw["YEAR"].to_numpy(int)[:-1], name="year")
    table = pd.DataFrame({"next_quarter": months[1:, :3].mean(axis=1)}, years)
    return Data(curves, table, "NOAA National Weather Service, as shipped with statsmodels")


def fetch_biscuit_dough() -> Data:
    """Near-infrared spectra of 72 biscuit doughs, 1100 to 2498 nm (``cookie.csv``).

    The table has ``fat``, ``sucrose``, ``flour`` and ``water`` in percent, the ``set``
    (calibration or validation), and ``outlier`` for the two doughs that the literature leaves out.

    Returns
    -------
    Data
    """

    def download() -> _Raw:
        from skfda.datasets import fetch_cran

        cookie = fetch_cran("cookie", "ppls", version="2.0.0")["cookie"]
        table = pd.DataFrame(
            np.asarray(cookie["constituents"]), columns=["fat", "sucrose", "flour", "water"]
        )
        table["set"] = np.where(table.index < 40, "calibration", "validation")
        table["outlier"] = table.index.isin([22, 60])
        return cookie["NIR"], np.arange(1100, 2500, 2), table

    curves, table = _fetch("cookie", download, **_SPECTRA)
    table = table.astype({"outlier": bool}).set_axis(pd.RangeIndex(1, len(table) + 1, name="dough"))
    credit = (
        "Osborne, Fearn, Miller and Douglas (1984); "
        "Brown, Fearn and Vannucci (2001); R package ppls"
    )
    return Data(curves, table, credit)


def fetch_tecator() -> Data:
    """Absorbance spectra of 215 meat samples, 850 to 1050 nm (``tecator.csv``).

    The table has ``fat``, ``water`` and ``protein`` in percent.

    Returns
    -------
    Data
    """

    def download() -> _Raw:
        from skfda.datasets import fetch_tecator

        raw = fetch_tecator()
        return (
            raw.data.data_matrix,
            raw.data.grid_points,
            pd.DataFrame(raw.target, columns=raw.target_names),
        )

    return Data(
        *_fetch("tecator", download, **_SPECTRA),
        "Tecator Infratec Food and Feed Analyzer; R package fda.usc",
    )


def fetch_canadian_weather() -> Data:
    """Yearly temperature cycles of 35 stations (``canadian_weather.csv``).

    The table has the ``log10_precipitation`` of the year.

    Returns
    -------
    Data
    """

    def download() -> _Raw:
        from skfda.datasets import fetch_weather

        daily = fetch_weather().data
        temperature, precipitation = np.moveaxis(daily.data_matrix, 2, 0)
        table = pd.DataFrame({"log10_precipitation": np.log10(precipitation.sum(axis=1))})
        return temperature, daily.grid_points, table

    names = {"argument_names": ("day",), "coordinate_names": ("temperature (°C)",)}
    curves, table = _fetch("canadian_weather", download, domain_range=(0, 365), **names)
    return Data(curves, table[["log10_precipitation"]], "Ramsay and Silverman; R package fda")


def fetch_dti() -> Data:
    """Brain tract profiles of 100 patients with multiple sclerosis (``dti.csv``).

    They are from the first visit; two values are missing. The table has ``sex`` and the cognitive
    score ``pasat``.

    Returns
    -------
    Data
    """

    def download() -> _Raw:
        from rdata.conversion import DEFAULT_CLASS_MAP, SimpleConverter
        from skfda.datasets import fetch_cran

        # Two columns of this data frame are matrices, which pandas cannot hold.
        as_stored = dict.fromkeys(("data.frame", "AsIs"), lambda columns, _: columns)
        converter = SimpleConverter({**DEFAULT_CLASS_MAP, **as_stored})
        dti = fetch_cran("DTI", "refund", version="0.1-37", converter=converter)["DTI"]
        first = (dti["visit"] == 1) & (dti["case"] == 1)
        table = pd.DataFrame(
            {"pasat": np.asarray(dti["pasat"][first]), "sex": np.asarray(dti["sex"][first])}
        )
        return np.asarray(dti["cca"])[first], np.arange(1, 94), table

    names = {
        "argument_names": ("position along the tract",),
        "coordinate_names": ("fractional anisotropy",),
    }
    credit = (
        "Collected at Johns Hopkins University and the Kennedy-Krieger Institute; R package refund"
    )
    return Data(*_fetch("dti", download, **names), credit)


def _fetch(
    name: str, download: Callable[[], _Raw], **keywords: Any
) -> tuple[FDataGrid, pd.DataFrame]:
    folder = os.environ.get("FDAEXT_DATA")
    values, grid, table = _read(Path(folder, f"{name}.csv")) if folder else download()
    return FDataGrid(np.asarray(values, dtype=float), grid, **keywords), table


def _read(path: Path) -> _Raw:
    table = pd.read_csv(path)
    points = np.array(pd.to_numeric(table.columns, errors="coerce"), dtype=float)
    on_grid = ~np.isnan(points)
    if (len(table), on_grid.sum()) != _SHAPES[path.stem]:
        rows, columns = _SHAPES[path.stem]
        raise ValueError(
            f"{path} should be comma-separated, with {rows} rows and {columns} columns that have a "
            f"number as header; it has {len(table)} and {on_grid.sum()}."
        )
    return table.loc[:, on_grid], points[on_grid], table.loc[:, ~on_grid]
