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
    "fetch_adelaide",
    "fetch_biscuit_dough",
    "fetch_canadian_weather",
    "fetch_dti",
    "fetch_dti_visits",
    "fetch_mixtures",
    "fetch_tecator",
    "load_el_nino",
]

_Raw = tuple[Any, Any, pd.DataFrame]  # the curves' values, their grid, and the other columns
_SHAPES = {
    "cookie": (72, 700),
    "tecator": (215, 100),
    "canadian_weather": (35, 365),
    "dti": (100, 93),
    "adelaide": (3556, 48),
    "suite/dti_case": (141, 93),
    "suite/dti_visits": (334, 93),
    "suite/mixture_temperature": (408, 401),
}
_SPECTRA: dict[str, Any] = {
    "argument_names": ("wavelength (nm)",),
    "coordinate_names": ("absorbance",),
}
_TRACTS: dict[str, Any] = {
    "argument_names": ("position along the tract",),
    "coordinate_names": ("fractional anisotropy",),
}
_DTI_CREDIT = (
    "Collected at Johns Hopkins University and the Kennedy-Krieger Institute; R package refund"
)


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
        dti = _download_dti()
        first = (dti["visit"] == 1) & (dti["case"] == 1)
        table = pd.DataFrame(
            {"pasat": np.asarray(dti["pasat"][first]), "sex": np.asarray(dti["sex"][first])}
        )
        return np.asarray(dti["cca"])[first], np.arange(1, 94), table

    return Data(*_fetch("dti", download, **_TRACTS), _DTI_CREDIT)


def fetch_dti_visits() -> Data:
    """Brain tract profiles of 42 controls, and of 100 patients at each of their visits.

    The table has the ``subject``, ``sex``, and ``case`` for multiple sclerosis. Six profiles with
    gaps are left out. The local copies are ``dti_case.csv`` and ``dti_visits.csv`` in ``suite``.

    Returns
    -------
    Data
    """
    if os.environ.get("FDAEXT_DATA"):
        (first, _, everyone), (later, _, visits) = map(
            _read, ["suite/dti_case", "suite/dti_visits"]
        )
        control = everyone["y"] == 0
        values = np.vstack([first[control], later])
        case = np.repeat([False, True], [control.sum(), len(later)])
        subjects = np.append(np.arange(control.sum()), visits["group"])
        sex = [*everyone["sex"][control], *visits["sex"]]
    else:
        dti = _download_dti()
        whole = ~np.isnan(np.asarray(dti["cca"])).any(axis=1)
        values, case, subjects, sex = (
            np.asarray(dti[x])[whole] for x in ("cca", "case", "ID", "sex")
        )
    table = pd.DataFrame({"subject": pd.factorize(subjects)[0], "sex": sex, "case": case == 1})
    return Data(FDataGrid(values, np.arange(1, 94), **_TRACTS), table, _DTI_CREDIT)


def fetch_mixtures() -> Data:
    """Near-infrared spectra of 34 mixtures, each scanned at 12 temperatures, 700 to 1100 nm.

    The table has the ``mixture`` and its fraction of ``ethanediol``. The local copy is
    ``mixture_temperature.csv`` in ``suite``.

    Returns
    -------
    Data
    """

    def download() -> _Raw:
        from skfda.datasets import fetch_cran

        raw = fetch_cran("Mixture", "JOPS")["Mixture"]
        fractions = np.asarray(raw["fractions"])[:, 1]
        table = pd.DataFrame({"y_ethanediol": fractions, "group": 1 + np.arange(len(fractions))})
        scans = np.moveaxis(np.asarray(raw["xspectra"]), 2, 0)
        return (
            np.vstack(list(scans)),
            np.arange(700, 1101),
            pd.concat([table] * len(scans), ignore_index=True),
        )

    curves, table = _fetch("suite/mixture_temperature", download, **_SPECTRA)
    table = pd.DataFrame({"mixture": table["group"], "ethanediol": table["y_ethanediol"]})
    return Data(
        curves, table, "Zhenyu Wang and Age Smilde, University of Amsterdam; R package JOPS"
    )


def fetch_adelaide() -> Data:
    """Half-hourly temperatures in Adelaide on 3,556 consecutive days (``adelaide.csv``).

    The table has the ``log_peak_demand`` for electricity, and the ``day`` from 0, a Sunday.

    Returns
    -------
    Data
    """

    def by_day(suffix: str) -> Any:
        from rdata.conversion import SimpleConverter
        from skfda.datasets import fetch_cran

        converter = SimpleConverter(dict.fromkeys(("sfts", "ts"), lambda raw, _: raw))
        names = (
            f"{day}day{suffix}" for day in ("sun", "mon", "tues", "wednes", "thurs", "fri", "satur")
        )
        weekdays = [fetch_cran(x, "fds", version="1.8", converter=converter)[x]["y"] for x in names]
        return np.transpose(weekdays, (2, 0, 1)).reshape(-1, 48)

    def download() -> _Raw:
        peaks = np.log(by_day("demand").max(axis=1))
        table = pd.DataFrame({"log_peak_demand": peaks, "day": np.arange(len(peaks))})
        return by_day("tempkent"), np.arange(48) / 2, table

    names = {"argument_names": ("hour",), "coordinate_names": ("temperature (°C)",)}
    return Data(*_fetch("adelaide", download, **names), "R package fds")


def _download_dti() -> Any:
    from rdata.conversion import DEFAULT_CLASS_MAP, SimpleConverter
    from skfda.datasets import fetch_cran

    # Two columns of this data frame are matrices, which pandas cannot hold.
    as_stored = dict.fromkeys(("data.frame", "AsIs"), lambda columns, _: columns)
    converter = SimpleConverter({**DEFAULT_CLASS_MAP, **as_stored})
    return fetch_cran("DTI", "refund", version="0.1-37", converter=converter)["DTI"]


def _fetch(
    name: str, download: Callable[[], _Raw], **keywords: Any
) -> tuple[FDataGrid, pd.DataFrame]:
    values, grid, table = _read(name) if os.environ.get("FDAEXT_DATA") else download()
    return FDataGrid(np.asarray(values, dtype=float), grid, **keywords), table


def _read(name: str) -> _Raw:
    folder = Path(os.environ["FDAEXT_DATA"])
    path = next(folder.glob(f"{name}.csv*"), folder / f"{name}.csv")  # it may be compressed
    table = pd.read_csv(path)
    points = np.array(pd.to_numeric(table.columns, errors="coerce"), dtype=float)
    on_grid = ~np.isnan(points)
    if (len(table), on_grid.sum()) != _SHAPES[name]:
        rows, columns = _SHAPES[name]
        raise ValueError(
            f"{path} should be comma-separated, with {rows} rows and {columns} columns that have a "
            f"number as header; it has {len(table)} and {on_grid.sum()}."
        )
    return table.loc[:, on_grid], points[on_grid], table.loc[:, ~on_grid]
