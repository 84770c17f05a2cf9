"""The record of a chosen dimension."""

from dataclasses import dataclass

from fdaext._base import Array
from fdaext.core.solution import Choice


@dataclass(frozen=True)
class Risk:
    """The norm Σ ω_j β_j² in which the slope should be estimated well."""

    omega: Array
    order: float | None  # s, if ω_j = j^(2s)
    for_prediction: bool = False

    def __str__(self) -> str:
        if self.order is None:
            return "prediction" if self.for_prediction else "given weights"
        return f"derivative {self.order:g}" if self.order else "slope"


@dataclass(frozen=True)
class DimensionChoice(Choice):
    m: int
    m_max: int
    risk: Risk
    section: int | None = None  # of the paper, if its rule was used as printed
    known_eigenvalues: Array | None = None
    eta: float | None = None  # of a printed penalty

    @property
    def dimension(self) -> int:
        return self.m
