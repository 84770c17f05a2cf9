"""Combine a linear fit and some kernel fits, by their held-out predictions.

For a continuous y, with e_k the errors of fit k over the least of their root mean squares, weights
w ≥ 0 with Σ w = 1 minimise ‖Σ w_k e_k‖² + 6 ‖w − 1/K‖². With G the gain in log likelihood over the
linear fit, times 2, those weights get the share (1 − (g / G)²)₊ and the linear fit the rest.
Here g is 6, or a hundredth of the number of rows if that is more.

For two classes the kernels are weighed alone, and a logistic curve turns their sum into log odds.
Those and the linear fit's log odds are mixed in the share with the least held-out deviance.

The constants were set on random splits of real training rows, and on simulations with a linear
truth (examples/benchmarks/nonlinear.py).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from fdaext._base import Array

_SHRINKAGE, _CHANCE_GAIN = 6.0, 6.0
_USEFUL_GAIN = 0.01  # less of the squared error is not worth the loss of a single, smooth slope
_FOLDS = 10


@dataclass(frozen=True)
class HeldOut:
    predictions: (
        Array  # a column for each fit, the linear one first; its column is a linear predictor
    )
    y: Array
    weights: Array  # their sum is the number of samples, or of trials
    folds: Array  # codes of independent sets of rows, in an order that looks random
    binomial: bool
    # Errors freed of their groups' intercepts, which no member can predict and few groups hide.
    whitened: Array | None = None

    def take(self, rows: Array) -> "HeldOut":
        own = {name: x[rows] for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, **own)  # type: ignore[arg-type]

    @property
    def errors(self) -> Array:
        if self.whitened is not None:
            return self.whitened
        return np.asarray((self.predictions - self.y[:, None]) * np.sqrt(self.weights)[:, None])

    @property
    def count(self) -> int:
        """Of independent `errors`."""
        return len(np.unique(self.folds) if self.whitened is None else self.y)


@dataclass(frozen=True)
class Stack:
    """The linear predictor is ``intercept + predictions @ weights``."""

    shares: Array  # they add up to 1
    gain: float = 1.0  # from the kernels' scale to that of the linear predictor
    intercept: float = 0.0

    @classmethod
    def of(cls, data: HeldOut) -> "Stack":
        return _for_classes(data) if data.binomial else _for_numbers(data)

    @property
    def weights(self) -> Array:
        return np.append(self.shares[0], self.gain * self.shares[1:])

    def __call__(self, predictions: Array) -> Array:
        return np.asarray(self.intercept + predictions @ self.weights)


def cross_validated(data: HeldOut) -> Array:
    """Each row's linear predictor, with weights that were fitted without its fold too."""
    linear, parts = np.empty(len(data.y)), data.folds % _FOLDS
    for part in np.unique(parts):
        linear[parts == part] = Stack.of(data.take(parts != part))(data.predictions[parts == part])
    return linear


def promise(data: HeldOut) -> Array:
    """A share for each kernel: half by its weight among them, and half beside the linear fit."""
    alone = _simplex(data.errors[:, 1:], data.weights.sum())
    both = alone + (0 if data.binomial else _simplex(data.errors, data.weights.sum())[1:])
    return np.asarray(both / both.sum())


def _simplex(errors: Array, count: float) -> Array:
    size, least = errors.shape[1], np.sqrt((errors**2).sum(axis=0).min() / count) + 1e-150
    # On the simplex the objective is a quadratic form, so the constraint only sets the scale.
    system = np.vstack([errors / least, np.sqrt(_SHRINKAGE) * (np.eye(size) - 1 / size)])
    lengths = np.linalg.norm(system, axis=0) + 1e-150
    system = np.vstack([system / lengths, lengths.min() / lengths])
    weights = optimize.nnls(system, np.append(np.zeros(len(system) - 1), 1))[0] / lengths
    return np.asarray(weights / weights.sum())


def _for_numbers(data: HeldOut) -> Stack:
    errors = data.errors
    weights = _simplex(errors, data.weights.sum())
    linear, stacked = (x @ x + 1e-300 for x in (errors[:, 0], errors @ weights))
    gain = data.count * np.log(linear / stacked)
    least = max(_CHANCE_GAIN, _USEFUL_GAIN * data.count)
    doubt = (least / max(gain, least)) ** 2
    shares = (1 - doubt) * weights
    shares[0] += doubt
    return Stack(shares)


def _for_classes(data: HeldOut) -> Stack:
    weights = _simplex(data.errors[:, 1:], data.weights.sum())
    linear, stacked = data.predictions[:, 0], data.predictions[:, 1:] @ weights
    intercept, gain = _logistic(stacked, data.y, data.weights)
    towards = intercept + gain * stacked - linear

    def rate(share: float) -> float:
        return float(data.weights * towards @ (special.expit(linear + share * towards) - data.y))

    # Without a signal, held-out predictions fall with y. New ones would not.
    if gain <= 0 or rate(0) >= 0:
        return Stack(np.append(1, 0 * weights))
    share = 1.0 if rate(1) <= 0 else optimize.brentq(rate, 0, 1)
    return Stack(np.append(1 - share, share * weights), gain, share * intercept)


def _logistic(x: Array, y: Array, weights: Array) -> tuple[float, float]:
    """By Newton's method. Platt's targets, just inside 0 and 1, keep it finite."""
    hits, misses = weights @ y, weights @ (1 - y)
    targets = y * (hits + 1) / (hits + 2) + (1 - y) / (misses + 2)
    design, coefficients = np.column_stack([np.ones(len(x)), x]), np.zeros(2)
    for _ in range(50):
        mean = special.expit(design @ coefficients)
        hessian = design.T * (weights * mean * (1 - mean)) @ design
        step = np.linalg.lstsq(hessian, weights * (targets - mean) @ design)[0]
        coefficients += step / max(np.sqrt(np.mean((design @ step) ** 2)) / 2, 1)
        if np.abs(step).max() < 1e-10:
            break
    return float(coefficients[0]), float(coefficients[1])
