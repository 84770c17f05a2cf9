"""Ridge fits of several terms at given priors, by QR: an SVD of them all costs ten times more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from fdaext._base import Array
from fdaext.core.estimate import Estimate
from fdaext.core.problem import Problem
from fdaext.core.products import triangular_root
from fdaext.core.ridge import Prior, Ridge, identified


@dataclass(frozen=True)
class Absorbed:
    """Some terms under their priors, counted as noise, and the problem that they leave."""

    rest: Problem
    directions: Array  # of those terms' slopes
    factor: Array  # the rows of R for the directions; its columns go on to the rest and y

    @classmethod
    def of(
        cls, problem: Problem, designs: Sequence[Array], priors: Sequence[Prior], kept: Array
    ) -> "Absorbed":
        """`kept` is the design of the other terms."""
        prior, height = Prior.joint(priors), len(kept)
        flat_scores, flat = identified(np.hstack(designs), prior.flat)
        scores = (design @ own.root for design, own in zip(designs, priors, strict=True))
        scatter = [] if problem.scatter is None else [problem.scatter.T]
        top = np.hstack([flat_scores, *scores, kept, problem.response[:, None], *scatter])
        free, count = flat.shape[1], flat.shape[1] + prior.root.shape[1]
        table = np.zeros((height + count - free + 1, top.shape[1]), order="F")
        table[:height] = top
        np.fill_diagonal(table[height:-1, free:], 1)
        root, end = triangular_root(table), count + kept.shape[1]
        below = root[count : end + 1]
        rest = replace(
            problem,
            design=below[:, count:end],
            response=below[:, end],
            dof=max(problem.dof - free, 1),
            scatter=below[:, end + 1 :].T if scatter else None,
        )
        return cls(rest, np.hstack([flat, prior.root]), root[:count, : end + 1])

    def slopes(self, others: Array) -> Array:
        """Of the absorbed terms, given those of the rest."""
        count = len(self.factor)
        left = self.factor[:, count:] @ np.append(-others, 1)
        return np.asarray(self.directions @ solve_triangular(self.factor[:, :count], left))


def joint_estimate(problem: Problem, priors: Sequence[Prior]) -> Estimate:
    """With a prior for each term, in the order of their columns."""
    if len(priors) == 1:
        return Ridge(problem, priors[0]).estimate()
    designs = np.hsplit(problem.design, np.cumsum([len(x.root) for x in priors])[:-1])
    own = Absorbed.of(replace(problem, scatter=None), designs, priors, problem.design[:, :0])
    inner = solve_triangular(own.factor[:, :-1], own.directions.T, trans="T").T
    return Estimate.single(own.slopes(np.zeros(0)), inner)
