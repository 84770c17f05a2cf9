"""Real curves to try the models on.

Each loader returns a `Data`. The fetchers download from CRAN through scikit-fda, once.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from skfda import FDataGrid

__all__ = ["Data", "fetch_biscuit_dough", "fetch_canadian_weather", "fetch_tecator", "load_el_nino"]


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
    """Near-infrared spectra of 72 biscuit doughs, 1100 to 2498 nm.

    The table has ``fat``, ``sucrose``, ``flour`` and ``water`` in percent, the ``set``
    (calibration or validation), and ``outlier`` for the two doughs that the literature leaves out.
    """
    from skfda.datasets import fetch_cran

    cookie = fetch_cran("cookie", "ppls")["cookie"]
    curves = FDataGrid(
        np.asarray(cookie["NIR"], dtype=float),
        np.arange(1100, 2500, 2),
        argument_names=("wavelength (nm)",),
        coordinate_names=("absorbance",),
    )
    number = pd.RangeIndex(1, len(curves) + 1, name="dough")
    table = pd.DataFrame(
        np.asarray(cookie["constituents"], dtype=float),
        number,
        ["fat", "sucrose", "flour", "water"],
    )
    table["set"] = np.where(number <= 40, "calibration", "validation")
    table["outlier"] = number.isin([23, 61])
    credit = "Osborne, Fearn, Miller and Douglas (1984); Brown, Fearn and Vannucci (2001); R package ppls"
    return Data(curves, table, credit)


def fetch_tecator() -> Data:
    """Absorbance spectra of 215 meat samples, 850 to 1050 nm, with ``fat``, ``water``, ``protein``."""
    from skfda.datasets import fetch_tecator as fetch

    raw = fetch()
    table = pd.DataFrame(raw.target, columns=raw.target_names)
    return Data(raw.data, table, "Tecator Infratec Food and Feed Analyzer; R package fda.usc")


def fetch_canadian_weather() -> Data:
    """Yearly temperature cycles of 35 stations, with the ``log10_precipitation`` of the year."""
    from skfda.datasets import fetch_weather

    daily = fetch_weather().data
    total = daily.data_matrix[:, :, 1].sum(axis=1)
    table = pd.DataFrame(
        {"log10_precipitation": np.log10(total)}, pd.Index(daily.sample_names, name="station")
    )
    return Data(daily.coordinates[0], table, "Ramsay and Silverman; R package fda")
