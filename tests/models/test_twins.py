import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily
from skfda import FDataGrid
from skfda.preprocessing.registration import LeastSquaresShiftRegistration
from skfda.preprocessing.smoothing import BasisSmoother
from skfda.representation.basis import BSplineBasis
from sklearn.base import clone
from sklearn.ensemble import BaggingRegressor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fdaext
from fdaext.inputs.curves.encoder import Encoder

TWINS = [
    fdaext.CircularRegressor,
    fdaext.DerivativeRegressor,
    fdaext.SplineRegressor,
    fdaext.AutoRegressor,
]
Y, X = daily()
CURVES = FDataGrid(X, HOURS)
PRECISIONS = "weights are positive precisions, not counts of repeats"


def expected_failures(estimator):
    return {
        "check_sample_weight_equivalence_on_dense_data": PRECISIONS,
    }


@parametrize_with_checks(
    [
        twin()
        for twin in [
            *TWINS,
            fdaext.AutoClassifier,
            fdaext.NonlinearRegressor,
            fdaext.NonlinearClassifier,
        ]
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture
def twin(model):
    return getattr(fdaext, model.__name__.replace("FLM", "Regressor"))()


def test_a_twin_is_its_model_also_after_clone_and_pickle(twin, model):
    weights = np.linspace(1, 2, 80)
    expected = model(Y, CURVES, weights=weights).fit()
    restored = pickle.loads(pickle.dumps(clone(twin).fit(CURVES, Y, sample_weight=weights)))
    close(restored.predict(CURVES), expected.fittedvalues)
    assert str(restored.results_.summary()) == str(expected.summary())


def test_several_responses_take_one_pass(twin, model, monkeypatch):
    responses = pd.DataFrame({"a": Y, "b": Y**2, "c": X[:, 0] + Y})
    expected = [model(responses[name], X).fit() for name in responses]
    blocks, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda *call: blocks.append(encode(*call)))
    twin.fit(X, responses)
    assert len(blocks) == 1
    close(twin.predict(X), np.column_stack([fit.fittedvalues for fit in expected]), 1e-7)
    close(twin.results_[1].resid, expected[1].resid, 1e-6)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_in_a_pipeline_after_smoothing_and_registration(twin):
    t = np.linspace(0, 24, 49)
    random = np.random.default_rng(0)
    height, shift = random.uniform(1, 2, (2, 60, 1))
    peaks = FDataGrid(height * np.exp(-((t - 10 - shift) ** 2) / 8), t)
    smoother = BasisSmoother(BSplineBasis((0, 24), 15))
    pipeline = make_pipeline(smoother, LeastSquaresShiftRegistration(), twin)
    assert cross_val_score(pipeline, peaks, height.ravel(), cv=3).min() > 0.99
    in_basis = make_pipeline(BasisSmoother(BSplineBasis((0, 23), 12), return_basis=True), twin)
    assert cross_val_score(in_basis, CURVES, Y).min() > 0.9


def test_grid_search_in_two_processes():
    table = pd.DataFrame({"curve": CURVES, "group": np.resize(["a", "b"], 80)})
    search = GridSearchCV(fdaext.CircularRegressor(), {"m": [1, 3, 5]}, n_jobs=2)
    search.fit(table, Y + (table["group"] == "b"))
    assert search.best_params_ == {"m": 5}
    assert search.best_estimator_.results_.params["group[T.b]"] == pytest.approx(1, abs=0.15)


def test_rows_of_weight_zero_are_left_out(twin, model):
    weights = np.arange(80) % 3
    kept = weights > 0
    expected = model(Y[kept], CURVES[kept], weights=weights[kept]).fit().predict(CURVES)
    for curves in (CURVES, pd.DataFrame(X), {"a": X}):
        close(twin.fit(curves, Y, sample_weight=weights).predict(curves), expected, 1e-7)
    assert BaggingRegressor(twin, n_estimators=3, random_state=0).fit(X, Y).score(X, Y) > 0.95


def test_after_a_transformer_that_outputs_pandas():
    y = pd.Series(Y).sample(frac=1, random_state=0)
    twin = fdaext.CircularRegressor(period=12)
    pipeline = make_pipeline(StandardScaler(with_std=False), twin).set_output(transform="pandas")
    expected = clone(twin).fit(X, Y).predict(X)
    close(pipeline.fit(X[y.index], y).predict(X), expected)
    with pytest.raises(ValueError, match="index"):
        twin.fit(pd.DataFrame(X, columns=HOURS / 2), y)
