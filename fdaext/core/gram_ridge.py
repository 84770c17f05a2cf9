"""A ridge fit with many columns, from their plain cross-products.

It minimises ‖y − base a − columns b‖² + penalty ‖b‖², where the log penalty is its mean under the
restricted likelihood. Squares lose the digits that a slope needs, but kernel columns are already
the root of one, and an eigendecomposition takes a third of the time of an SVD.
"""

from dataclasses import dataclass

import numpy as np

from fdaext._base import Array
from fdaext.core.mixture import normalised
from fdaext.core.ridge import log_det

_RELATIVE_PENALTIES = np.exp(np.arange(-19, 2.1, 0.5))  # over the sum of the eigenvalues


@dataclass(frozen=True)
class GramRidge:
    coefficients: Array  # of [base, columns]
    root: Array  # of the inverse Hessian
    penalty: float
    scale: float  # the noise variance
    df: float  # the trace of the hat matrix

    @classmethod
    def of(cls, gram: Array, base: int, count: int) -> "GramRidge":
        """From the cross-products of [base, columns, y] over `count` rows."""
        sizes, axes = np.linalg.eigh(gram[:base, :base])
        seen = sizes > 1e-13 * sizes[-1]  # a sample of the rows may lack a category
        inverse = axes[:, seen] / np.sqrt(sizes[seen])
        overlap = inverse.T @ gram[:base, base:]
        rest, dof = gram[base:, base:] - overlap.T @ overlap, max(count - int(seen.sum()), 1)
        eigenvalues, axes = np.linalg.eigh(rest[:-1, :-1])
        eigenvalues, targets = eigenvalues.clip(0), rest[-1, :-1] @ axes
        # Near interpolation the fit no longer changes, but held-out errors lose their digits.
        least = 1e-4 * eigenvalues[::-1][dof - 1 :][:1].sum()
        penalties = np.maximum((eigenvalues.sum() + 1e-9) * _RELATIVE_PENALTIES, least)
        squares = rest[-1, -1] - targets**2 @ (1 / (eigenvalues[:, None] + penalties))
        squares = np.maximum(squares, 1e-13 * gram[-1, -1] + 1e-300)
        weights = normalised(-(dof * np.log(squares) + log_det(eigenvalues, penalties)) / 2)
        penalty, total = np.exp(np.log([penalties, squares]) @ weights).tolist()
        inner = axes / np.sqrt(eigenvalues + penalty)
        below = np.zeros((len(inner), inverse.shape[1]))
        root = np.block([[inverse, -inverse @ (overlap[:, :-1] @ inner)], [below, inner]])
        solved = np.append(overlap[:, -1], rest[-1, :-1] @ inner)
        df = float(seen.sum() + np.sum(eigenvalues / (eigenvalues + penalty)))
        return cls(root @ solved, root, penalty, total / dof, df)
