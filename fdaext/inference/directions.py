"""Slopes, in columns, that span what the curves show or what plausibly matters."""

from collections.abc import Sequence

import numpy as np

from fdaext._base import Array
from fdaext.core.problem import Problem
from fdaext.core.ridge import Prior, Ridge
from fdaext.fitting.fit import Fit

# A direction in which the signal's variance is below this share of the noise's can be ignored.
_FAINT_SIGNAL = 0.02
FEWEST_DIRECTIONS = 3


def unit_prior(fit: Fit, positions: Sequence[int], decay: float) -> Prior:
    """These predictors get the same signal variance, so that their units cannot weigh them."""
    priors, scales = [], fit.scales()
    for j in positions:
        prior, design = scales[j].prior(decay), fit.problem.design[:, fit.layout.columns[j]]
        priors.append(prior.shrunk(float(np.sum((design @ prior.root) ** 2)) or 1.0))
    return Prior.joint(priors)


def leading_directions(fit: Fit) -> Array:
    """Those along which the curves vary most, a third as many as there are rows."""
    ridge = Ridge(fit.problem, unit_prior(fit, range(len(fit.choices)), 0))
    return ridge.directions[:, : min(ridge.rank, fit.problem.dof // 3)]


def signal_directions(problem: Problem, prior: Prior) -> tuple[Array, Array]:
    """Those that hold all the effect which a `prior` expects, and their signal-to-noise ratios."""
    ridge = Ridge(problem, prior)
    count = max(np.sum(ridge.eigenvalues > _FAINT_SIGNAL), FEWEST_DIRECTIONS)
    count = min(count, ridge.rank, problem.dof // 2)
    return ridge.directions[:, :count], ridge.eigenvalues[:count]
