"""The outcome of a test."""

from dataclasses import dataclass

from scipy import special

SMALLEST_PVALUE = 1e-300


@dataclass(frozen=True)
class HypothesisTest:
    """The outcome of a test; a small `pvalue` speaks against `null`."""

    null: str
    statistic_name: str
    statistic: float
    pvalue: float

    @classmethod
    def from_pvalue(cls, null: str, pvalue: float) -> "HypothesisTest":
        """A statistic whose null law is simulated means nothing alone, so z stands in for it."""
        pvalue = max(pvalue, SMALLEST_PVALUE)
        return cls(null, "z", float(-special.ndtri(min(pvalue, 1 - 1e-4))), pvalue)

    def __str__(self) -> str:
        return (
            f"H0: {self.null}. {self.statistic_name} = {self.statistic:.4g}, p = {self.pvalue:.3g}"
        )
