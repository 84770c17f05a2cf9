import numpy as np
import pytest
import statsmodels.api as sm
from helpers import HOURS, close, daily, integral, waves
from papers import ComteJohannes
from skfda import FDataGrid
from skfda.representation.basis import FourierBasis

from fdaext import CircularFLM, FitWarning, simulate

SIZE = 31
GRID = np.arange(32) / 32
PRINTED = {"method": "series", "penalty": "theory"}


def eigenvalue(j):
    return 6 * np.maximum(j // 2 * 2, 1.0) ** -1.5


def paper_sample(n=3000, seed=0):
    random = np.random.default_rng(seed)
    j = np.arange(1, SIZE + 1)
    scores = random.standard_normal((n, SIZE)) * np.sqrt(eigenvalue(j))
    y = scores @ (np.cos(j) / j**0.7) + 0.2 * random.standard_normal(n)
    return y, scores, CircularFLM(y, scores @ waves(GRID, SIZE), grid=GRID)


def assert_matches(results, paper, criteria):
    close(results.selection["criterion"], criteria)
    assert (results.m, results.m_max) == (np.argmin(criteria) + 1, len(criteria))
    close(results.slope(GRID).ravel(), paper.beta(results.m) @ waves(GRID, results.m))


@pytest.mark.parametrize("m", [1, 2, 5, 18, 31])
def test_series_at_a_fixed_m_is_equation_1_4(m):
    y, scores, model = paper_sample(n=20)
    paper = ComteJohannes(y, scores, None)
    results = model.fit("series", m=m)
    assert m < 31 or not paper.beta(m).all()  # the threshold 1/n is at work
    close(results.slope(GRID).ravel(), paper.beta(m) @ waves(GRID, m))
    close(results.eigenvalues, [paper.lam(j) for j in range(1, SIZE + 1)])


# A small eta takes the place of an enormous n, so that the rules choose something other than 1.
@pytest.mark.parametrize("eta", [3, 1e-2, 1e-4])
@pytest.mark.parametrize("s", [0, 1, -0.5])
class TestPrintedRules:
    @pytest.fixture
    def both(self, s, eta):
        y, scores, model = paper_sample()
        return model, ComteJohannes(y, scores, lambda j: j ** (2.0 * s), eta)

    def test_section_4(self, both, s, eta):
        model, paper = both
        results = model.fit(**PRINTED, risk=s, eta=eta)
        assert_matches(results, paper, paper.section_4())
        assert eta > 1e-4 or results.m > 1

    def test_section_3(self, both, s, eta):
        model, paper = both
        results = model.fit(**PRINTED, risk=s, eta=eta, eigenvalues=eigenvalue)
        assert_matches(results, paper, paper.section_3(eigenvalue))

    @pytest.mark.parametrize("decay", [("polynomial", 0.75), ("exponential", 0.6)])
    def test_proposition_3_3(self, both, s, eta, decay):
        model, paper = both
        results = model.fit(**PRINTED, risk=s, eta=eta, decay=decay)
        assert_matches(results, paper, paper.proposition_3_3(*decay, s))


def test_prediction_risk_and_given_weights_follow_the_paper():
    y, scores, model = paper_sample()
    paper = ComteJohannes(y, scores, None, eta=1e-3)
    paper.omega = lambda j: paper.lam(j) / paper.lam(1)
    for risk in ("prediction", [paper.omega(j) for j in range(1, SIZE + 1)]):
        assert_matches(model.fit(**PRINTED, risk=risk, eta=1e-3), paper, paper.section_4())


@pytest.mark.parametrize("weighted", [False, True])
def test_projection_at_a_fixed_m_is_least_squares(weighted):
    random = np.random.default_rng(1)
    y, X = daily()
    z = random.standard_normal((len(y), 2))
    weights = random.uniform(0.5, 3, len(y)) if weighted else np.ones(len(y))
    curves = FDataGrid(X, HOURS, domain_range=(0, 24))
    design = sm.add_constant(np.hstack([z, curves.to_basis(FourierBasis((0, 24), 5)).coefficients]))
    expected = sm.WLS(y, design, weights).fit()
    results = CircularFLM(y, curves, z, weights=weights if weighted else None).fit(m=5)
    statistics = "params bse tvalues pvalues fittedvalues resid nobs df_model df_resid scale ssr"
    for name in [*statistics.split(), "rsquared", "rsquared_adj", "llf", "aic", "bic"]:
        close(getattr(results, name), getattr(expected, name))
    close(results.conf_int(0.1), expected.conf_int(0.1))
    close(results.cov_params(), expected.cov_params())
    close(results.get_prediction().summary_frame(), expected.get_prediction().summary_frame())
    ours, theirs = results.get_prediction(X[:5], z[:5]), expected.get_prediction(design[:5])
    close(ours.summary_frame(0.1), theirs.summary_frame(0.1))


def test_slope_is_in_the_users_units_on_a_shifted_domain():
    y, X = daily()
    curves = FDataGrid(X, HOURS + 5.5, domain_range=(5, 29))
    results = CircularFLM(y, curves).fit()
    smooth = curves.to_basis(FourierBasis((5, 29), 7))
    close(results.intercept + integral(smooth, results.slope), results.fittedvalues)


@pytest.mark.parametrize("risk", [0, 1, "prediction"])
def test_default_does_not_depend_on_where_the_period_starts(risk):
    y, X = daily()
    first, rolled = (CircularFLM(y, np.roll(X, shift, axis=1)).fit(risk=risk) for shift in (0, 5))
    close(rolled.selection, first.selection)
    assert first.m == 5


@pytest.mark.parametrize("options", [{}, {"m": 4}, {"method": "series"}, PRINTED])
def test_penalties_reproduce_the_fit(options):
    model = paper_sample()[2]
    results = model.fit(**options)
    close(
        model.fit(options.get("method", "projection"), **results.penalties).params, results.params
    )


def test_calibrated_series_is_free_of_units():
    sample = simulate.circular("bumps", 2000, snr=50, seed=3)
    first, second = (CircularFLM(sample.y, sample.X * unit).fit("series") for unit in (1, 1e-4))
    assert first.m == second.m > 3
    close(second.fittedvalues, first.fittedvalues)


def test_a_slope_that_the_printed_threshold_wipes_out_is_reported():
    y, X = daily()
    with pytest.warns(FitWarning, match="slope is zero.*rescale"):
        CircularFLM(y, X / 1000).fit("series", m=3)


def test_the_search_widens_for_a_slope_with_many_harmonics():
    sample = simulate.circular((np.ones(101), np.arange(101) < 61), 1000, snr=100, seed=0)
    assert CircularFLM(sample.y, sample.X).fit().m == 61
    assert CircularFLM(sample.y, sample.X).fit(m_max=21).m_max == 21


@pytest.mark.parametrize("method", ["projection", "series"])
def test_curves_without_a_level_are_fitted_by_their_harmonics(method):
    sample = simulate.circular(([1e-40, 1, 1, 1, 1], [0, 1, -1, 1, 0]), 2000, snr=50, seed=0)
    results = CircularFLM(sample.y, sample.X).fit(method)
    assert sample.loss(results.slope) < 0.02


def test_default_beats_the_series_estimator_at_its_best_m():
    default, series = [], []
    for seed in range(40):
        sample = simulate.circular("P-P smooth", 300, snr=50, points=None, seed=seed)
        model = CircularFLM(sample.y, sample.X)
        default.append(sample.loss(model.fit().slope))
        series.append([sample.loss(model.fit("series", m=m).slope) for m in range(1, 7)])
    assert np.mean(default) < 0.5 * np.mean(series, axis=0).min()


def test_series_on_non_stationary_curves_names_the_remedy(real):
    curves, table = real("aemet")
    model = CircularFLM(table["altitude"], curves, period=365)
    with pytest.warns(FitWarning, match='not stationary.*method="projection"'):
        results = model.fit("series", m=5)
    assert "not stationary" in str(results.summary())
    assert model.fit().rsquared > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"m": 25}, "determine only 23"),
        ({"m": 0}, "at least 1"),
        ({"penalty": "theory"}, 'need method="series"'),
        ({"penalty": -1}, "positive"),
        ({"risk": "slope"}, "'prediction'"),
        ({"risk": [1, -1]}, "positive numbers"),
        ({"risk": [1, 1], "m": 3}, "only 2 weights"),
        ({"method": "series", "decay": ("polynomial", 1)}, "decay= needs"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        CircularFLM(*daily()).fit(**options)


def test_series_errors_hold_the_other_coefficients_signal():
    """Each coefficient is a regression on one column, so its variance is far above the noise's."""
    samples = (simulate.circular((np.ones(5), np.ones(5)), 200, snr=50, seed=k) for k in range(80))
    fits = [CircularFLM(sample.y, sample.X).fit("series", m=5) for sample in samples]
    spread = np.std([fit.params[1:] for fit in fits], axis=0)
    close(np.mean([fit.bse[1:] for fit in fits], axis=0), spread, 0.2)
