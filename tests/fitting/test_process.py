"""One Gaussian process against dense formulas and real refits, and the weights of a stack."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import close
from scipy import optimize
from sklearn.gaussian_process.kernels import Matern

from fdaext.core.gram_ridge import GramRidge
from fdaext.estimators.stacking import HeldOut, Stack, cross_validated
from fdaext.fitting.batches import Batch
from fdaext.fitting.dependence import Correlated
from fdaext.fitting.process import Process, Regressors, gram
from fdaext.spaces.splines import splines_for
from fdaext.terms.distances import DISTANCES, Features
from fdaext.terms.kernel import KernelTerm

RANDOM = np.random.default_rng(0)
TABLE, NEW = RANDOM.standard_normal((2, 40, 3))
Y = np.sin(2 * TABLE[:, 1]) + TABLE[:, 0] + 0.3 * RANDOM.standard_normal(40)
WEIGHTS = RANDOM.uniform(0.5, 2, 40)


def fitted(codes, ratio, landmarks=40):
    batch = Batch(np.arange(40), TABLE, Y, WEIGHTS, codes, Correlated(codes, None, ratio))
    term = KernelTerm.at("", [Features(1, np.eye(2))], 5**0.5, TABLE[:landmarks])
    regressors = Regressors(term, np.zeros(1), np.ones(1), 0.0)
    ridge = GramRidge.of(gram(batch, regressors.with_response(batch)), 2, 40)
    return Process(regressors, ridge), batch


def kriging(rows, new, noise, penalty):
    """Universal kriging, with a line in the first column."""
    kernel, base = Matern(nu=2.5), np.column_stack([np.ones(40), TABLE[:, 0]])[rows]
    covariance = kernel(TABLE[rows, 1:]) / penalty + noise[np.ix_(rows, rows)]
    system = np.block([[covariance, base], [base.T, np.zeros((2, 2))]])
    right = np.vstack([kernel(TABLE[rows, 1:], new[:, 1:]) / penalty, np.ones(len(new)), new[:, 0]])
    weights = np.linalg.solve(system, right)
    return Y[rows] @ weights[:-2], 1 / penalty - (weights * right).sum(axis=0)


@pytest.mark.parametrize(("size", "ratio"), [(1, 0.0), (4, 0.7)])
def test_a_process_and_its_held_out_rows_are_kriging(size, ratio):
    codes = np.arange(40) // size
    process, batch = fitted(codes, ratio)
    noise, ridge = np.diag(1 / WEIGHTS) + ratio * (codes[:, None] == codes), process.ridge
    mean, variance = kriging(np.arange(40), NEW, noise, ridge.penalty)
    close(process.moments(NEW), [mean, ridge.scale * variance], 1e-6)
    close(process.predict(NEW), mean, 1e-6)
    refits = [
        kriging(np.flatnonzero(codes != g), TABLE[codes == g], noise, ridge.penalty)
        for g in np.unique(codes)
    ]
    close(process.held_out(batch), np.hstack(refits) * [[1], [ridge.scale]], 1e-6)
    assert 0.04 < ridge.scale < 0.2


def test_groups_larger_than_the_landmarks_are_held_out_like_refits():
    codes = np.arange(40) // 10
    process, batch = fitted(codes, 0.5, landmarks=5)
    columns = process.regressors.with_response(batch)
    rows = batch.whitened(columns)[codes > 0]
    penalty = np.diag([0, 0, *[process.ridge.penalty] * 5])
    refit = np.linalg.solve(rows[:, :-1].T @ rows[:, :-1] + penalty, rows[:, -1] @ rows[:, :-1])
    close(process.held_out(batch)[0, :10], columns[:10, :-1] @ refit, 1e-7)


@pytest.mark.parametrize("distance", DISTANCES, ids=str)
def test_the_gradient_in_each_distance(distance):
    table = np.random.default_rng(1).standard_normal((30, 13)).cumsum(axis=1)
    features = Features.of_curves(distance, splines_for(np.linspace(0, 1, 30), 12), (), 1, table)
    term, weights, step = (
        KernelTerm.at("", [features], 1.5, table[5:]),
        Y[:25],
        1e-6 * NEW.ravel()[:13],
    )
    change = (term.kernel(table[:5] + step) - term.kernel(table[:5] - step)) @ weights / 2
    close(term.gradients(table[:5], weights) @ step, change, 1e-5)


def noisy_members(count, seed):
    random = np.random.default_rng(seed)
    y = random.standard_normal(count)
    predictions = y[:, None] + random.standard_normal((count, 8)) * [3, 1, 1, 1, 2, 2, 2, 9]
    return HeldOut(predictions, y, np.ones(count), np.arange(count), False)


def test_the_weights_minimise_their_objective():
    data = noisy_members(200, 0)
    errors = data.errors / np.sqrt((data.errors**2).mean(axis=0).min())
    best = optimize.minimize(
        lambda w: np.sum((errors @ w) ** 2) + 6 * np.sum((w - 1 / 8) ** 2),
        np.full(8, 1 / 8),
        bounds=[(0, 1)] * 8,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    ).x
    doubt = (6 / (200 * np.log(np.sum(errors[:, 0] ** 2) / np.sum((errors @ best) ** 2)))) ** 2
    close(Stack.of(data).shares, (1 - doubt) * best + doubt * np.eye(8)[0], 1e-5)


def test_cross_validation_allows_for_the_weights():
    own, true = [], []
    for seed in range(60):
        data, new = noisy_members(20, seed), noisy_members(500, 1000 + seed)
        own.append(np.mean((cross_validated(data) - data.y) ** 2))
        true.append(np.mean((Stack.of(data)(new.predictions) - new.y) ** 2))
    assert 0.9 < np.mean(own) / np.mean(true) < 1.2


def test_kernels_whose_held_out_predictions_fall_with_y_get_no_weight():
    y = np.arange(40.0) % 2
    others = (y.sum() - y) / 39  # the mean of the other rows
    data = HeldOut(np.column_stack([0 * y, others]), y, np.ones(40), np.arange(40), True)
    assert Stack.of(data).shares.tolist() == [1, 0]
    assert Stack.of(replace(data, predictions=np.column_stack([0 * y, y]))).shares[1] == 1


def test_a_sure_gain_below_one_percent_leaves_the_linear_fit_alone():
    noise, signal = np.random.default_rng(0).standard_normal((2, 4000))
    for size, share in ((0.08, 0), (0.3, 1)):
        predictions = np.column_stack([0 * noise, size * signal])
        data = HeldOut(predictions, noise + size * signal, np.ones(4000), np.arange(4000), False)
        assert Stack.of(data).shares[1] == pytest.approx(share, abs=0.1)
