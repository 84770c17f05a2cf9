"""The part of a results object that draws. matplotlib is imported only when it is needed."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, options
from fdaext.inference.bands import band
from fdaext.inference.eigenvalues import principal_variances
from fdaext.results.uncertainty import Uncertainty


class Figures(Uncertainty):
    def plot_slope(
        self,
        ax: Any = None,
        *,
        derivative: int = 0,
        alpha: float = 0.05,
        simultaneous: bool = True,
        predictor: str | None = None,
    ) -> Any:
        """Draw the slope, or a derivative of it, with its pointwise and simultaneous bands.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default in a new figure. Several slopes or smooths get a panel each.
        derivative, alpha, predictor
            As for `conf_band`.
        simultaneous : bool
            Whether to draw the wider band too.

        Returns
        -------
        matplotlib Axes
        """
        from fdaext.results import plots

        names = [item.name for item in self._fit.layout.predictors]
        if (
            predictor is None
            and len(names) > 1
            and (np.size(ax) > 1 or ax is None or len(self._names) > 1)
        ):
            draw = partial(
                self.plot_slope, derivative=derivative, alpha=alpha, simultaneous=simultaneous
            )
            return plots.panels(ax, names, draw)
        position = self._fit.layout.position(predictor)
        slope, ends = self._fit.parameters[self._fit.slope_rows(position)], None
        if position < len(self._names):
            slope, ends = self._plotted_slope(position)
        kinds = {"simultaneous": True, "pointwise": False} if simultaneous else {"pointwise": False}
        bands = {
            f"{100 * (1 - options.level(alpha)):g}% {kind}": band(
                self._inference, position, slope, None, derivative, alpha, joint
            )
            for kind, joint in kinds.items()
        }
        return plots.slope(ax, self._fit.layout.predictors[position], bands, derivative, ends)

    def plot_effects(
        self, ax: Any = None, *, alpha: float = 0.05, predictor: str | None = None
    ) -> Any:
        """Draw where, and over what width, raising the curves surely raises or lowers y.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default in a new figure. Several slopes get a panel each.
        alpha, predictor
            As for `effect_map`.

        Returns
        -------
        matplotlib Axes
        """
        from fdaext.results import plots

        if predictor is None and len(self._names) > 1:
            return plots.panels(ax, self._names, partial(self.plot_effects, alpha=alpha))
        item = self._fit.layout.predictors[self._fit.layout.position(predictor)]
        table = self.effect_map(alpha=alpha, predictor=predictor)
        response = "odds of " * (self._family.name == "binomial") + self._fit.response_name
        return plots.effects(ax, item, table, response, alpha)

    def plot_selection(self, ax: Any = None, *, predictor: str | None = None) -> Any:
        """Draw the criterion over the candidates, and mark the choice.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default in a new figure.
        predictor : str, optional
            For which curves.

        Returns
        -------
        matplotlib Axes
        """
        return self._plot_selection(ax, self._fit.layout.position(predictor))

    def plot_eigenvalues(self, ax: Any = None, *, predictor: str | None = None) -> Any:
        """Draw the eigenvalues of the curves' covariance.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default in a new figure.
        predictor : str, optional
            For which curves.

        Returns
        -------
        matplotlib Axes
        """
        from fdaext.results import plots

        fit = self._fit
        position = fit.layout.position(predictor)
        values, m = self._eigenvalues(position), fit.choices[position].dimension
        return plots.eigenvalues(ax, values, fit.layout.predictors[position], m)

    def plot_diagnostics(self, ax: Any = None) -> Any:
        """Draw residuals against fitted values, quantiles, leverage and row order; and Cook's D.

        Parameters
        ----------
        ax : matplotlib Axes or array of them, optional
            One to five, filled in the order fitted values, quantiles, leverage, Cook's D, rows.

        Returns
        -------
        array of matplotlib Axes
        """
        from fdaext.results import plots

        table = self.get_influence().summary_frame()
        return plots.diagnostics(ax, self._inference.fitted_linear, table, self._fit.response_name)

    def _plotted_slope(self, position: int) -> tuple[Array, pd.Series | None]:
        """The function to draw, and any point masses that belong beside it."""
        return self._fit.parameters[self._fit.slope_rows(position)], None

    def _plot_selection(self, ax: Any, position: int) -> Any:
        from fdaext.results import plots

        return plots.penalties(ax, self._fit.choices[position], self._fit.method)

    def _eigenvalues(self, position: int) -> Array:
        return principal_variances(self._fit, position)
