"""Invariances, and "a finite answer or a clear error", on seeded random inputs."""

import numpy as np
import pytest
from helpers import daily
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fdaext import AutoFLM, CircularFLM, DerivativeFLM, SplineFLM

every_model = pytest.mark.parametrize("kind", [CircularFLM, DerivativeFLM, SplineFLM, AutoFLM])
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
units = st.floats(-6, 6).map(lambda power: 10**power)
signs = st.sampled_from([-1, 1])
origins = st.floats(-1e4, 1e4)


@every_model
@seeded
@given(
    seed=st.integers(0, 1000),
    n=st.integers(8, 150),
    points=st.integers(8, 70),
    scales=st.tuples(units, units, units),
    flips=st.tuples(signs, signs),
    shifts=st.tuples(origins, origins, origins),
)
@example(seed=1, n=9, points=8, scales=(1, 1, 1), flips=(-1, -1), shifts=(0, 0, 0))
def test_predictions_ignore_units_origins_and_row_order(
    kind, seed, n, points, scales, flips, shifts
):
    random = np.random.default_rng(seed)
    t = np.arange(points) * 24 / points
    y, X = daily(n + 10, t, seed)
    X += random.choice([0, 0.1]) * random.standard_normal(X.shape)
    expected = kind(y[:n], X[:n], grid=t).fit().predict(X[n:])

    order = random.permutation(n)
    y_unit, x_unit = scales[0] * flips[0], scales[1] * flips[1]
    y2, X2, t2 = y_unit * (y + shifts[0]), x_unit * (X + shifts[1]), scales[2] * (t + shifts[2])
    predictions = kind(y2[order], X2[order], grid=t2).fit().predict(X2[n:]) / y_unit - shifts[0]
    assert np.abs(predictions - expected).max() < 1e-6 * y.std()


@st.composite
def awkward_samples(draw):
    n, points = draw(st.integers(1, 12)), draw(st.integers(1, 9))
    numbers = st.one_of(st.integers(-2, 2).map(float), st.floats(-1e6, 1e6))
    covariates = draw(st.none() | arrays(float, (n, 1), elements=numbers))
    return (
        draw(arrays(float, n, elements=numbers)),
        draw(arrays(float, (n, points), elements=numbers)),
        covariates,
    )


@every_model
@settings(seeded, max_examples=120)
@given(sample=awkward_samples())
def test_a_finite_answer_or_a_clear_error(kind, sample):
    causes = ("at least", "constant", "identical", "collinear", "rescale", "does not extrapolate")
    try:
        results = kind(*sample).fit()
    except ValueError as error:
        message = str(error)
    else:
        tables = results.conf_band(simultaneous=True), results.get_prediction().summary_frame()
        outputs = [results.params, results.bse, results.pvalues, results.risk_bounds(), *tables]
        outputs += [results.get_influence().summary_frame(), results.test_no_effect().pvalue]
        assert all(np.isfinite(np.asarray(output)).all() for output in outputs)
        return
    assert any(cause in message for cause in causes), message


def test_a_subclass_may_pass_its_keywords_on():
    class Logged(SplineFLM):
        def fit(self, **keywords):
            return super().fit(**keywords)

    assert Logged(*daily()).fit(penalty=0.5).penalties["penalty"] == 0.5
