"""The part of a results object that gives bands, risks, tests and influence."""

from typing import Any

import pandas as pd

from fdaext._base import options
from fdaext._base.threads import one_blas_thread
from fdaext.inference import effects
from fdaext.inference.bands import band
from fdaext.inference.hypotheses import HypothesisTest
from fdaext.inference.influence import Influence
from fdaext.results.estimates import Estimates


class Uncertainty(Estimates):
    @one_blas_thread
    def conf_band(
        self,
        points: Any = None,
        *,
        derivative: int = 0,
        alpha: float = 0.05,
        simultaneous: bool = False,
        width: float | None = None,
        conditional: bool = False,
        predictor: str | None = None,
    ) -> pd.DataFrame:
        """A confidence band for the slope, allowing for smoothing bias and for the tuning.

        Parameters
        ----------
        points : array_like, optional
            Values of t; by default 201 that span the domain.
        derivative : int
            The band is for this derivative of the slope.
        alpha : float
            The significance level.
        simultaneous : bool
            Whether the band must hold at all the points at once, not just on average over them.
        width : float, optional
            The band is for the slope averaged over a window this wide around each point, which
            the data determine far better than a point value.
        conditional : bool
            Take m or the penalties as given, as mgcv and refund do. That band is narrower, and
            leaves out the luck of the tuning and any doubt about the kind of smoothness.
        predictor : str, optional
            Whose slope; or a smooth term such as ``"s(age)"``.

        Returns
        -------
        DataFrame
            Indexed by t, with the estimate ``slope``, its root mean squared error ``se``,
            ``lower`` and ``upper``.
        """
        position = self._fit.layout.position(predictor)
        slope = self._fit.parameters[self._fit.slope_rows(position)]
        return band(
            self._inference,
            position,
            slope,
            points,
            derivative,
            alpha,
            simultaneous,
            width,
            conditional,
        )

    @one_blas_thread
    def effect(self, start: Any, end: float | None = None, *, predictor: str | None = None) -> Any:
        """What raising the curves does to the prediction, allowing for bias and tuning.

        Parameters
        ----------
        start : float, curves or callable
            With `end`, the curves rise by 1 between the two. Alone, it is the change itself: values
            on the training grid, scikit-fda curves, or a function of t.
        end : float, optional
            For a periodic slope, an end before the start lies in the next period.
        predictor : str, optional
            Whose curves.

        Returns
        -------
        statsmodels ContrastResults
            With ``effect``, ``sd``, ``pvalue`` and ``conf_int()``.
        """
        position = self._curves(predictor)
        item = self._fit.layout.predictors[position]
        by_curve = end is None and not options.is_number(start)
        change = effects.change(item, start) if by_curve else effects.stretch(item, start, end)
        return effects.contrast(self._inference, position, change)

    @one_blas_thread
    def effect_map(self, *, alpha: float = 0.05, predictor: str | None = None) -> pd.DataFrame:
        """The `effect` of windows at many places and widths, with intervals that hold together.

        Each window is a Gaussian bell that rises to 1 and has the area `width`.

        Parameters
        ----------
        alpha : float
            The chance that any of the intervals misses.
        predictor : str, optional
            Whose curves.

        Returns
        -------
        DataFrame
            The window's centre ``t`` and ``width``, ``effect``, ``lower`` and ``upper``.
        """
        return effects.effect_map(self._inference, self._curves(predictor), alpha)

    @one_blas_thread
    def risk_bounds(
        self,
        smoothness: Any = None,
        radius: float | None = None,
        alpha: float = 0.05,
        *,
        predictor: str | None = None,
    ) -> pd.Series:
        """How large the errors are.

        Parameters
        ----------
        smoothness : float, array_like or callable, optional
            ``CircularFLM`` only: p, for the weights γ_j = j^(2p), or the weights themselves.
        radius : float, optional
            ρ, the bound on Σ γ_j β_j², for the slope on the period mapped to [0, 1].
        alpha : float
            ``prediction_mse_upper`` is a one-sided limit at level 1 − alpha.
        predictor : str, optional
            Whose slope.

        Returns
        -------
        Series
            ``prediction_mse`` and ``prediction_mse_upper``, in squared units of y; with a
            family, the mean held-out ``prediction_deviance``. For
            ``CircularFLM`` also ``variance``; given an ellipsoid, ``bias_bound``, ``upper`` and
            ``minimax_lower``; and ``theorem_leading_terms`` (a rate) for the paper's rules.
        """
        return pd.Series(self._risks(alpha) | self._slope_risk(smoothness, radius, predictor))

    def test_no_effect(self, predictor: str | None = None) -> HypothesisTest:
        """Test that the curves, or those of one predictor, have no linear effect on y.

        The test does not use the tuned fit, so tuning cannot inflate its level. Nor can
        unequal variances.

        Parameters
        ----------
        predictor : str, optional
            Whose effect; by default that of all the curves together.

        Returns
        -------
        HypothesisTest
        """
        layout = self._fit.layout
        tested = (
            range(len(layout.functional)) if predictor is None else [layout.position(predictor)]
        )
        null = f"no effect of {', '.join(layout.predictors[j].name for j in tested)}"
        return HypothesisTest.from_pvalue(null, self._inference.no_effect(list(tested)))

    def test_linearity(self) -> HypothesisTest:
        """Test the linear model against a curved link and quadratic terms in the curves.

        Returns
        -------
        HypothesisTest
        """
        return self._inference.linearity()

    def get_influence(self) -> Influence:
        """Leverage, studentised residuals and Cook's distance for each training row.

        Returns
        -------
        Influence
        """
        return Influence(self._inference)

    def _slope_risk(self, smoothness: Any, radius: Any, predictor: str | None) -> dict[str, float]:
        if smoothness is not None or radius is not None:
            raise ValueError("smoothness= and radius= describe an ellipsoid, for CircularFLM only.")
        return {}
