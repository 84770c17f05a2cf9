import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import HOURS, close, daily, waves
from skfda import FDataGrid
from statsmodels.iolib.summary2 import summary_col

from fdaext import CircularFLM, SplineFLM, simulate

RANDOM = np.random.default_rng(2)
Y, X = daily(noise=4)
TABLE = pd.DataFrame(
    {
        "y": Y,
        "X": FDataGrid(X, HOURS),
        "age": RANDOM.normal(size=80),
        "site": RANDOM.choice(["a", "b", "c d"], 80),
    }
)
TABLE[list("pqrst")] = X @ waves(HOURS, 5, 24).T


def ours(terms, m=3, **options):
    return CircularFLM.from_formula(f"y ~ X + {terms}", TABLE).fit(m=m, **options)


def theirs(terms, **options):
    return smf.ols(f"y ~ {terms}", TABLE.drop(columns="X")).fit(use_t=True, **options)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
def test_contrasts_match_statsmodels(cov_type):
    results, ols = (
        ours("C(site) * age", cov_type=cov_type),
        theirs("C(site) * age + p + q + r", cov_type=cov_type),
    )
    text = "C(site)[T.b] - 2 * C(site)[T.c d] = 1, C(site)[T.b]:age + age"
    close(results.t_test(text).summary_frame(), ols.t_test(text).summary_frame())
    close(results.f_test(text).pvalue, ols.f_test(text).pvalue)
    close(
        results.f_test((np.eye(9)[1:3], [0, 1])).fvalue, ols.f_test((np.eye(9)[1:3], [0, 1])).fvalue
    )
    table, expected = results.wald_test_terms().table, ols.wald_test_terms(scalar=True).table
    terms = ["Intercept", "C(site)", "age", "C(site):age"]
    close(table.loc[terms], expected.loc[terms])
    close(table.loc["X", "pvalue"], ols.f_test("p, q, r").pvalue)


def test_nested_fits_match_the_analysis_of_variance():
    larger, full = ours("site + age", m=5), theirs("site + age + p + q + r + s + t")
    for smaller, terms in [
        (ours("age", m=5), "age + p + q + r + s + t"),
        (ours("site", m=3), "site + p + q + r"),
        (theirs("age"), "age"),
        (None, "site + age"),
    ]:
        test = larger.compare(smaller)
        close([test.statistic, test.pvalue], full.compare_f_test(theirs(terms))[:2])


def test_tuned_fits_compare_by_the_test_of_no_effect(model):
    table = {**TABLE, "other": FDataGrid(daily(seed=5)[1], HOURS)}
    larger, smaller = (model.from_formula(f"y ~ age + X{x}", table).fit() for x in (" + other", ""))
    expected = larger.test_no_effect("other").pvalue
    assert larger.compare(smaller).pvalue == expected
    assert larger.wald_test_terms().table.loc["other", "pvalue"] == expected
    assert larger.compare(theirs("age")).pvalue == larger.test_no_effect().pvalue
    with pytest.raises(ValueError, match="not nested"):
        smaller.compare(larger)
    with pytest.raises(ValueError, match="same responses"):
        larger.compare(model(Y + 1, X).fit())


def test_an_unknown_label_is_named():
    with pytest.raises(ValueError, match="weight"):
        ours("age").t_test("weight = 0")


def test_summary_col_sets_fits_side_by_side():
    model = CircularFLM.from_formula("y ~ X + age", TABLE)
    fits = [model.fit(m=1), model.fit(m=3), theirs("age")]
    assert fits[0].model is model
    table = summary_col(fits).tables[0]
    assert list(table.loc["age"]) == [f"{fit.params['age']:.4f}" for fit in fits]


def test_a_contrast_does_not_depend_on_the_order_of_the_categories():
    sample = simulate.circular("bumps", 150, points=64, seed=0)
    site = pd.qcut(sample.X.data_matrix[:, 19, 0], 3, labels=list("abc"))
    first, second = (
        SplineFLM(sample.y, sample.X, {"g": site.reorder_categories(list(order))}).fit()
        for order in ("abc", "bca")
    )
    close(first.t_test("g[T.c] - g[T.b]").sd, second.t_test("g[T.c]").sd, 1e-6)
    fixed = SplineFLM(sample.y, sample.X, {"g": site}).fit(**first.penalties)
    assert first.bse["g[T.c]"] > 1.02 * fixed.bse["g[T.c]"]


def test_stationarity_is_of_the_curves_alone():
    sample = simulate.circular(n=300, seed=0)
    fits = (
        CircularFLM(sample.y, sample.X, z).fit(m=5) for z in (None, sample.X.data_matrix[:, 3, 0])
    )
    close(*(fit.test_stationarity().pvalue for fit in fits))


def test_a_studentised_residual_is_that_of_a_refit():
    y, curves = daily(14, noise=1)
    y[3] += 5
    model, rest = SplineFLM(y, curves, TABLE["age"][:14].to_numpy()), np.arange(14) != 3
    influence = model.fit(penalty=1e-6).get_influence()
    refit = SplineFLM(y[rest], curves[rest], TABLE["age"][:14][rest].to_numpy()).fit(
        penalty=1e-6 * 14 / 13
    )
    row = refit.get_prediction(curves[3:4], TABLE["age"][3:4].to_numpy())
    close(influence.resid_studentized_external[3], (y[3] - row.predicted[0]) / row.se_obs[0])


def test_constraints_and_nesting_are_checked():
    z = TABLE[["age", "p"]].to_numpy() ** 2
    results = SplineFLM(Y, X, z).fit()
    close(results.t_test("x1 = 1e-3").tvalue, results.t_test("x1 = 0.001").tvalue)
    with pytest.raises(ValueError, match="contradict"):
        results.f_test("x1 = 0, x1 = 2")
    for smaller in (SplineFLM(Y, X, z[:, 1]), SplineFLM(Y, X[::-1], z[:, 0])):
        with pytest.raises(ValueError, match="different values"):
            results.compare(smaller.fit())
