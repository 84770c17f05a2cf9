"""Comte and Johannes' model for periodic curves."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Unpack

import numpy as np

from fdaext._base import limits
from fdaext._base.threads import one_blas_thread
from fdaext.estimators.comte_johannes.rules import Rule, fit_circular
from fdaext.fitting.loop import solve
from fdaext.fitting.resolution import too_coarse
from fdaext.inputs.curves.domains import resolvable
from fdaext.inputs.curves.placement import Placement
from fdaext.models.base import DataOptions, FunctionalModel
from fdaext.results.circular import CircularResults
from fdaext.spaces.fourier import FourierSpace

# Twenty harmonics are read at first. If the choice falls among the last five, or the residuals
# correlate with higher ones, twice as many are.
_FIRST_SIZE = 41
_NEAR_THE_END = 10


class CircularFLM(FunctionalModel):
    """Regression on periodic curves, with the number of Fourier coefficients chosen from the data.

    Parameters
    ----------
    y : array_like
        The response, one number for each subject.
    X : curves
        A scikit-fda ``FDataGrid``, ``FDataBasis`` or ``FDataIrregular``; a 2-D array, memory map or
        Dask array with `grid`; a wide DataFrame; or a dict of these by name.
    covariates : array_like or DataFrame, optional
        Scalar covariates, which are not penalised.
    grid : array_like, optional
        The points of an array's columns. By default they are spread evenly over one period.
    weights : array_like, optional
        The precision of each response, as in weighted least squares.
    missing : {"raise", "drop", "impute"}
        What to do about NaN. ``"impute"`` recovers gaps in curves, and drops rows that lack y.
    exclude : list of (start, end), or dict of such lists, optional
        Stretches of t to ignore, in the fit and in new curves. The slope is zero there.
    preprocess : {"snv", "msc", "area", "detrend"} or dict, optional
        Applied to each curve on a grid, in the fit and to new curves, after `exclude`.
    groups : array_like, optional
        A label for each row. If every group has a single response its rows are replicate scans,
        which count once; otherwise each group gets a random intercept. By default, replicates
        are searched for.
    correlation : "ar1", optional
        The errors of consecutive rows are autoregressive, within groups if there are any.
    family : str or statsmodels family, optional
        ``"gaussian"``, ``"binomial"``, ``"poisson"``, ``"negative_binomial"`` or ``"gamma"``. By
        default a boolean or two-label y is binomial. For proportions, `weights` are the trials.
    offset, exposure : array_like, optional
        Added to the linear predictor, the exposure as its logarithm.
    period : float or dict, optional
        By default a Fourier basis's own, or the length of a ``domain_range`` wider than the grid.
        Otherwise the span of an even grid, plus one step unless the last column repeats the first.

    References
    ----------
    F. Comte and J. Johannes, *Adaptive estimation in circular functional linear models*.

    Examples
    --------
    >>> from fdaext import CircularFLM, simulate
    >>> sample = simulate.circular("bumps", n=500, seed=1)
    >>> results = CircularFLM(sample.y, sample.X).fit()
    >>> results.m
    7
    """

    _name = "CircularFLM"

    def __init__(
        self,
        y: Any,
        X: Any,
        covariates: Any = None,
        *,
        period: Any = None,
        **data: Unpack[DataOptions],
    ) -> None:
        self._period = period
        super().__init__(y, X, covariates, **data)

    def _placements(self) -> dict[str, Placement]:
        periods = self._optional_positive("period", self._period)
        return {name: Placement(True, period) for name, period in periods.items()}

    @one_blas_thread
    def fit(
        self,
        method: str = "projection",
        *,
        penalty: Any = "calibrated",
        m: Any = None,
        m_max: Any = None,
        risk: Any = 0,
        eigenvalues: Any = None,
        decay: tuple[str, float] | None = None,
        eta: float = 3,
        cov_type: str = "nonrobust",
        cov_kwds: Mapping[str, Any] | None = None,
    ) -> CircularResults:
        """Choose m and estimate the slope.

        With several predictors, `penalty`, `m`, `m_max` and `risk` may be dicts by name.

        Parameters
        ----------
        method : {"projection", "series"}
            Least squares on the first m coefficients, or the paper's estimator (1.4), which needs
            stationary curves.
        penalty : "calibrated", "theory" or float
            ``"theory"`` is the series rule as printed. A number replaces the calibrated constant.
        m : int, optional
            Use this dimension instead of choosing one.
        m_max : int, optional
            Consider dimensions up to this. By default 41 are, and more if the data call for it.
        risk : float, "prediction", array_like or callable
            What m should estimate well: the s-th derivative (ω_j = j^(2s)), predictions, or the
            slope in the norm with these weights ω.
        eigenvalues : array_like or callable, optional
            Series only: known λ_j on the unit period, for section 3 with Proposition 3.4.
        decay : (str, float), optional
            Series with ``penalty="theory"`` only: ``("polynomial", a)`` or ``("exponential", a)``,
            for section 3 with Proposition 3.3.
        eta : float
            The bound on fourth moments in the printed penalty; 3 for Gaussian data.
        cov_type : {"nonrobust", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster"}
            What bands, intervals and tests assume of the errors.
        cov_kwds : dict, optional
            ``maxlags`` for HAC, ``groups`` for clusters, and ``use_correction`` for either.
            If anything is tuned, clusters also act as the model's `groups`.

        Returns
        -------
        CircularResults
        """
        sandwich = self._sandwich(cov_type, cov_kwds)
        penalties, risks = self._each("penalty", penalty), self._each("risk", risk)
        ms, m_maxes = self._each("m", m), self._each("m_max", m_max)
        rules = [
            Rule.checked(method, penalties[k], ms[k], m_maxes[k], risks[k], eigenvalues, decay, eta)
            for k in self._domains
        ]
        if method == "series" and len(rules) > 1:
            raise ValueError(
                'method="series" ignores the correlation between predictors, so it takes only one. '
                'Use method="projection".'
            )
        if method == "series" and not self._data.linear:
            raise ValueError(
                'method="series" is a ratio of moments, which no likelihood has as its optimum, so '
                'it takes no family or offset. Use method="projection".'
            )
        most = list(map(self._resolvable, self._domains, rules))
        count = len(self._data.responses)
        sizes = np.minimum([rule.first_size(_FIRST_SIZE, count) for rule in rules], most)
        reader = self._reader_for(sandwich, tuned=any(rule.m is None for rule in rules))
        while True:
            spaces = [FourierSpace(size) for size in sizes.tolist()]
            solved = solve(self._read(reader, spaces), partial(fit_circular, rules))
            choices = solved.solution.choices
            room = np.array([rule.may_grow for rule in rules]) & (sizes < most)
            cramped = room & [
                size - _NEAR_THE_END < (x.dimension or 0)
                for x, size in zip(choices, sizes, strict=False)
            ]
            if not cramped.any():  # m cannot pass half the rows
                cramped = np.array(too_coarse(solved, list(room & (2 * sizes < count))))
            if not cramped.any():
                break
            sizes = np.where(cramped, np.minimum(2 * sizes - 1, most), sizes)
        return CircularResults(self._inference(solved, rules[0].label, sandwich), self)

    def _resolvable(self, name: str, rule: Rule) -> int:
        """How many Fourier coefficients the curves determine."""
        count = min(resolvable(self._data.curves[name], _FIRST_SIZE), limits.BASIS_SIZE)
        if rule.m is not None and rule.m > count:
            raise ValueError(
                f"m = {rule.m}, but the curves of {name} determine only {count} coefficients."
            )
        return int(count)
