"""What the results of the self-weighing model add."""

from typing import Any, cast

import pandas as pd

from fdaext.estimators.averaging import AveragingChoice
from fdaext.results.base import FLMResults


class AutoResults(FLMResults):
    """The results of `AutoFLM`. It has no penalties to pass back, so `penalties` is empty."""

    @property
    def family_weights(self) -> Any:
        """The weight that each family of priors got; for several predictors, a dict by name."""
        return self._each(self._family_weights)

    def _family_weights(self, position: int) -> pd.Series:
        path = pd.DataFrame(self._fit.choices[position].path)
        return path.groupby("family", sort=False)["weight"].sum()

    def _plot_selection(self, ax: Any, position: int) -> Any:
        from fdaext.results import plots

        return plots.family_weights(ax, self._family_weights(position))

    def _describe(self, position: int) -> dict[str, Any]:
        period = cast("AveragingChoice", self._fit.choices[position]).period
        return super()._describe(position) | ({} if period is None else {"period": period})

    def _remarks(self) -> list[str]:
        return [
            f"Weights of the priors for {name}: "
            + ", ".join(f"{family} {x:.3f}" for family, x in self._family_weights(j).items())
            + "."
            for j, name in enumerate(self._names)
        ]
