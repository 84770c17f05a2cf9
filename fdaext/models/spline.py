"""Ridge and smoothing-spline regression on curves."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

from fdaext._base import options
from fdaext._base.threads import one_blas_thread
from fdaext.core.ridge import Prior
from fdaext.core.solution import Estimator
from fdaext.estimators.penalised import fit_penalised
from fdaext.estimators.spline import Smoothing
from fdaext.inputs.curves.forms import GridCurves
from fdaext.models.base import DataOptions
from fdaext.models.penalised import PenalisedModel, derivative_order, require_derivative
from fdaext.results.base import FLMResults
from fdaext.spaces.operators import derivative_spectrum, operator_spectrum
from fdaext.spaces.space import Space
from fdaext.spaces.splines import CUBIC


class SplineFLM(PenalisedModel):
    """Regression with a roughness penalty on the slope.

    It minimises the mean squared error plus ``penalty × ∫ (L slope)²``, on the domain mapped to
    [0, 1].

    Parameters
    ----------
    y, X, covariates, grid, weights, missing, exclude, preprocess, groups, correlation
        As for `CircularFLM`.
    family, offset, exposure
        As for `CircularFLM`. An array without `grid` is taken to be evenly spaced on [0, 1].
    basis : BSplineBasis, FourierBasis or dict, optional
        The slope's basis. By default that of an ``FDataBasis``, or up to 100 cubic B-splines,
        with finer functions if the data call for them.
    operator : int, LinearDifferentialOperator or dict
        L: a derivative order, with 0 for ridge, or an operator written in the units of t.
        scikit-fda's ``Identity()`` and ``L2Regularization()`` mean ridge too.

    References
    ----------
    A. Mas and B. Pumo, *Functional linear regression with derivatives*, compare these estimators
    with theirs.

    Examples
    --------
    >>> from fdaext import SplineFLM, simulate
    >>> sample = simulate.with_derivatives(n=200, seed=1)
    >>> results = SplineFLM(sample.y, sample.X).fit()
    >>> list(results.penalties.index)
    ['penalty']
    """

    _name = "SplineFLM"

    def __init__(
        self,
        y: Any,
        X: Any,
        covariates: Any = None,
        *,
        basis: Any = None,
        operator: Any = 2,
        **data: Unpack[DataOptions],
    ) -> None:
        self._basis = basis
        super().__init__(y, X, covariates, **data)
        operators = {name: _operator(own) for name, own in self._each("operator", operator).items()}
        orders = {name: _highest_order(own) for name, own in operators.items()}
        self._choose_spaces({name: (k, max(CUBIC, k + 1)) for name, k in orders.items()})
        for name, space in self._spaces.items():
            curves = self._data.curves[name]
            # On two or three points the splines are polynomials, which need no smoothing.
            if not (isinstance(curves, GridCurves) and curves.values.shape[1] < CUBIC):
                require_derivative(space, orders[name], name)
        self._operators = operators
        self._shapes = {name: self._shape(name, space) for name, space in self._spaces.items()}

    @one_blas_thread
    def fit(
        self,
        method: str = "reml",
        *,
        penalty: Any = None,
        cov_type: str = "nonrobust",
        cov_kwds: Mapping[str, Any] | None = None,
    ) -> FLMResults:
        """Choose the penalty and estimate the slope.

        Parameters
        ----------
        method : {"reml", "gcv", "cv"}
            Restricted likelihood, generalised cross-validation, or exact leave-one-out.
        penalty : float or dict, optional
            Use this penalty instead of choosing one.
        cov_type, cov_kwds
            As for `CircularFLM.fit`.

        Returns
        -------
        FLMResults
        """
        options.one_of("method", method, ("reml", "gcv", "cv"))
        sandwich = self._sandwich(cov_type, cov_kwds)
        given = list(self._optional_positive("penalty", penalty).values())
        unpenalised = sum(shape.flat.shape[1] for shape in self._shapes.values())
        needed = unpenalised + self._data.covariate_values.shape[1] + 2
        if len(self._data.responses) < needed:
            raise ValueError(
                f"The operator leaves {unpenalised} terms unpenalised, so the fit needs at least "
                f"{needed} rows; got {len(self._data.responses)}. Use operator=0."
            )
        unset = [None] * len(given)
        default = (
            None if (method, given) == ("reml", unset) else partial(self._estimator, "reml", unset)
        )
        reader = self._reader_for(sandwich, tuned=None in given)
        solved = self._solve_finely(reader, partial(self._estimator, method, given), default)
        return FLMResults(self._inference(solved, method, sandwich), self)

    def _estimator(
        self, method: str, given: Sequence[float | None], spaces: Sequence[Space]
    ) -> Estimator:
        penalties = [
            Smoothing(shape if space is space.coarse else self._shape(name, space), penalty)
            for (name, shape), space, penalty in zip(
                self._shapes.items(), spaces, given, strict=True
            )
        ]
        return partial(fit_penalised, penalties, method)

    def _shape(self, name: str, space: Space) -> Prior:
        operator = self._operators[name]
        if options.is_number(operator):
            spectrum = derivative_spectrum(space, int(operator))
        else:
            spectrum = operator_spectrum(space, operator, self._domains[name])
        return Prior.from_roughness(spectrum.directions, spectrum.roughness)


def _operator(given: Any) -> Any:
    """An order or a ``LinearDifferentialOperator``, from any way that scikit-fda has to say it."""
    if given is None or options.is_number(given):
        return 2 if given is None else given
    from skfda.misc.operators import Identity
    from skfda.misc.regularization import L2Regularization

    if isinstance(given, L2Regularization):
        if given.regularization_parameter != 1:
            raise ValueError(
                "The regularization_parameter would be ignored. Pass the operator alone, and the "
                "penalty to fit(penalty=) or leave it to be chosen."
            )
        given = given.linear_operator
    return 0 if given is None or isinstance(given, Identity) else given


def _highest_order(operator: Any) -> int:
    if hasattr(operator, "constant_weights"):
        used = [k for k, weight in enumerate(operator.weights) if callable(weight) or weight != 0]
        return derivative_order("The operator's order", max(used, default=0), 0)
    return derivative_order("operator, unless a LinearDifferentialOperator,", operator, 0)
