"""Mas and Pumo's regression on curves and their derivatives."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

from fdaext._base import options
from fdaext._base.threads import one_blas_thread
from fdaext.core.solution import Estimator
from fdaext.estimators.mas_pumo import DoublePenalty, fit_mas_pumo
from fdaext.models.base import DataOptions
from fdaext.models.penalised import PenalisedModel, derivative_order, require_derivative
from fdaext.results.derivative import DerivativeResults
from fdaext.spaces.operators import derivative_spectrum
from fdaext.spaces.space import Space


class DerivativeFLM(PenalisedModel):
    """Regression on curves and their derivatives, with an inner and an outer penalty.

    Parameters
    ----------
    y, X, covariates, grid, weights, missing, exclude, preprocess, groups, correlation
        As for `CircularFLM`.
    family, offset, exposure
        As for `CircularFLM`. An array without `grid` is taken to be evenly spaced on [0, 1].
    basis : BSplineBasis, FourierBasis or dict, optional
        The basis of the curves and the slope. By default that of an ``FDataBasis``, or up to 100
        B-splines of order ``2 × order + 2``, with finer functions if the data call for them.
    order : int or dict
        Which derivative enters beside the curve.

    References
    ----------
    A. Mas and B. Pumo, *Functional linear regression with derivatives*.

    Examples
    --------
    >>> from fdaext import DerivativeFLM, simulate
    >>> sample = simulate.with_derivatives(n=200, seed=1)
    >>> results = DerivativeFLM(sample.y, sample.X).fit()
    >>> list(results.penalties.index)
    ['inner_penalty', 'outer_penalty', 'length_scale']
    """

    _name = "DerivativeFLM"

    def __init__(
        self,
        y: Any,
        X: Any,
        covariates: Any = None,
        *,
        basis: Any = None,
        order: Any = 1,
        **data: Unpack[DataOptions],
    ) -> None:
        self._basis = basis
        super().__init__(y, X, covariates, **data)
        self._orders = {
            name: derivative_order("order", 1 if own is None else own, 1)
            for name, own in self._each("order", order).items()
        }
        # The interior slope involves derivative 2p of φ, which should be continuous.
        self._choose_spaces({name: (p, 2 * p + 2) for name, p in self._orders.items()})
        for name, space in self._spaces.items():
            require_derivative(space, self._orders[name], name)

    @one_blas_thread
    def fit(
        self,
        method: str = "reml",
        *,
        inner_penalty: Any = None,
        outer_penalty: Any = None,
        length_scale: Any = None,
        cov_type: str = "nonrobust",
        cov_kwds: Mapping[str, Any] | None = None,
    ) -> DerivativeResults:
        """Choose whatever is left None, and estimate φ and ψ.

        Parameters
        ----------
        method : {"reml", "cv"}
            Restricted likelihood with α = β, or the paper's leave-one-out search over both.
        inner_penalty, outer_penalty : float or dict, optional
            The paper's α and β. Under ``"reml"``, one that is given stands for both.
        length_scale : float or dict, optional
            ℓ, as a share of the domain: ℓX′ is the second regressor. The paper has ℓ = 1.
        cov_type, cov_kwds
            As for `CircularFLM.fit`.

        Returns
        -------
        DerivativeResults
        """
        options.one_of("method", method, ("reml", "cv"))
        sandwich = self._sandwich(cov_type, cov_kwds)
        inner = self._optional_positive("inner_penalty", inner_penalty)
        outer = self._optional_positive("outer_penalty", outer_penalty)
        length = self._optional_positive("length_scale", length_scale)
        given = [(inner[name], outer[name], length[name]) for name in self._orders]
        unequal = method == "cv" or any(a and b and a != b for a, b, _ in given)
        if unequal and not self._data.linear:
            raise ValueError(
                'Unequal penalties, which method="cv" also tries, minimise no penalised '
                "likelihood, so they take no family or offset. Use equal ones."
            )
        unset = [(None, None, None)] * len(given)
        default = (
            None if (method, given) == ("reml", unset) else partial(self._estimator, "reml", unset)
        )
        reader = self._reader_for(sandwich, tuned=any(None in values for values in given))
        solved = self._solve_finely(reader, partial(self._estimator, method, given), default)
        return DerivativeResults(self._inference(solved, method, sandwich), self)

    def _estimator(self, method: str, given: Sequence[Any], spaces: Sequence[Space]) -> Estimator:
        penalties = []
        for space, order, values in zip(spaces, self._orders.values(), given, strict=True):
            spectrum = derivative_spectrum(space, order)
            penalties.append(DoublePenalty(spectrum.directions, spectrum.roughness, order, *values))
        return partial(fit_mas_pumo, penalties, method)
