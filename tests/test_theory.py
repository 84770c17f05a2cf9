import numpy as np
import pandas as pd
import pytest
from helpers import close

from fdaext import CircularFLM, simulate, theory
from fdaext.theory import Case

N = 10**6
LOG = np.log(N)


@pytest.mark.parametrize(
    ("case", "rate"),
    [
        (Case("P-P", 2, 1, 1), N ** (-2 / 7)),
        (Case("P-P", 2, 1, -1), N ** (-6 / 7)),
        (Case("P-P", 2, 1, -1.5), LOG / N),
        (Case("P-P", 2, 1, -2), 1 / N),
        (Case("E-P", 0.5, 1), LOG**3 / N),
        (Case("E-P", 0.5, 1, -1.5), np.log(LOG) / N),
        (Case("E-P", 0.5, 1, -2), 1 / N),
        (Case("P-E", 2, 0.5, 1), LOG**-2),
    ],
)
def test_rates_are_those_of_section_2_3(case, rate):
    assert case.rate(N) == pytest.approx(rate)


def test_optimal_dimension_balances_variance_and_bias():
    # m^4 × m^3 / 3 = n
    assert Case("P-P", 2, 1).optimal_dimension(10**12) == pytest.approx((3e12) ** (1 / 7), abs=1)


def test_lower_bound_is_equation_2_1_in_its_own_units_and_scales_to_others():
    j = np.arange(1.0, 50)
    ratios = j**4 / 1000 * np.cumsum(j**2)
    triangles = np.maximum(ratios, 1 / ratios)
    expected = np.max(np.minimum(1 / 2, 3 / triangles) / (4 * triangles) * np.maximum(j**-4, 1e-3))
    close(theory.minimax_lower_bound(1000, 0, 2, j**-2, noise_variance=1, radius=3), expected)
    scaled = theory.minimax_lower_bound(1000, 0, 2, 1e6 * j**-2, noise_variance=1, radius=3e-6)
    close(scaled, expected * 1e-6)


@pytest.mark.parametrize("case", [Case("P-P", 2, 1), Case("E-P", 1, 1, 1), Case("P-E", 2, 0.5)])
def test_the_papers_cases_meet_assumptions_2_1_and_3_1(case):
    checks = theory.check_assumptions(
        10**8, case.omega(200), case.gamma(200), case.eigenvalues(200)
    )
    assert checks[["2.1", "3.1"]].all()


def test_broken_assumptions_are_named():
    checks = theory.check_assumptions(100, 2, 1, lambda j: 1e-3 * j**-2)
    assert not checks["2.1", "omega / gamma falls to zero"]
    assert not checks["3.1"].iloc[1]
    assert checks["2.1", "1 / gamma falls to zero"]


def test_risk_study_is_seeded_and_matches_a_known_risk():
    options = {"n": [50], "fits": {"level": {"m": 1}}, "runs": 400, "snr": 1, "progress": False}
    study = theory.risk_study(([1.0], [1.0]), **options)
    assert study["risk"][0] == pytest.approx(1 / 47, abs=3 * study["risk_se"][0])  # σ² / (n − 3)
    pd.testing.assert_frame_equal(study, theory.risk_study(([1.0], [1.0]), **options))


@pytest.mark.parametrize("name", [*simulate.SETTINGS, "derivatives"])
def test_simulations_have_the_stated_slope_and_noise(name):
    if name == "derivatives":
        sample = simulate.with_derivatives(4000, snr=9, points=400, seed=0)
    else:
        sample = simulate.circular(name, 4000, snr=9, seed=0)
    t = sample.X.grid_points[0]
    products = sample.X.data_matrix[:, :, 0] * sample.slope(t).ravel()
    close(
        np.trapezoid(products, t) if name == "derivatives" else products.mean(axis=1),
        sample.signal,
        1e-4,
    )
    assert sample.signal.var() / np.var(sample.y - sample.signal) == pytest.approx(9, rel=0.1)


def test_the_adaptive_dimension_and_theorem_4_1():
    sample, j = simulate.circular(n=5000, seed=0), np.arange(1.0, 12)
    results = CircularFLM(sample.y, sample.X).fit("series", penalty="theory", eta=4)
    largest = np.maximum.accumulate(1 / results.eigenvalues[:11])
    ratios = j**4 * j * largest * np.log(np.maximum(largest, j + 2)) / np.log(j + 2) / 5000
    m = np.abs(np.log(ratios)).argmin() + 1
    assert theory.adaptive_dimension(5000, 0, 2, results.eigenvalues) == m
    c = max(ratios[m - 1], 1 / ratios[m - 1])
    expected = m**-4.0 * (3 + c * 4 * (3 * results.eigenvalues.sum() + sample.noise_sd**2))
    assert results.risk_bounds(2, 3)["theorem_leading_terms"] == pytest.approx(expected, rel=0.01)
