"""Covariates, formulas and several functional predictors."""

import traceback
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import HOURS, close, daily
from skfda import FDataGrid
from skfda.representation.basis import FourierBasis

from fdaext import CircularFLM, DerivativeFLM, SplineFLM, load

N = 120
FIRST, SECOND = np.arange(55) * 24 / 55, np.arange(93) * 24 / 93


@pytest.fixture
def study():
    random = np.random.default_rng(5)
    y, first = daily(N, FIRST, seed=1)
    other, second = daily(N, SECOND, seed=2, noise=0)
    table = pd.DataFrame({"age": random.uniform(20, 70, N), "sex": random.choice(["f", "m"], N)})
    table["score"] = y + 0.5 * other + 0.05 * table["age"] - 0.8 * (table["sex"] == "m")
    table["left"] = FDataGrid(first, FIRST, domain_range=(0, 24))
    table["right"] = FDataGrid(1000 * second, SECOND, domain_range=(0, 24))
    return table.set_axis([f"s{k}" for k in range(N)])


def test_two_curves_with_covariates_in_either_order(model, study):
    results = model.from_formula("score ~ left + right + age + C(sex)", study).fit()
    curves = {"b": study["right"].array, "a": study["left"].array}
    swapped = model(study["score"], curves, study[["sex", "age"]]).fit()
    close(swapped.fittedvalues, results.fittedvalues, 1e-7)
    close(swapped.conf_band(predictor="a"), results.conf_band(predictor="left"), 1e-6)

    assert results.resid.index.equals(study.index)
    assert results.scale == pytest.approx(0.2**2, rel=0.3)
    assert results.params["age"] == pytest.approx(0.05, abs=3 * results.bse["age"])
    assert results.params["C(sex)[T.m]"] == pytest.approx(-0.8, abs=0.15)
    assert list(results.slopes) == ["left", "right"]
    assert results.test_no_effect("right").pvalue < 1e-3
    assert all(
        name in str(results.summary()) for name in ("Slope of right", "C(sex)[T.m]", "score")
    )
    pd.testing.assert_series_equal(results.predict(study.iloc[:1]), results.fittedvalues.iloc[:1])
    with pytest.raises(ValueError, match="'left', 'right'"):
        results.conf_band()


def test_a_curve_without_effect_is_not_found_significant(model, study):
    noise = daily(N, SECOND, seed=9)[1]
    y = daily(N, FIRST, seed=1)[0]
    results = model(y, {"real": study["left"].array, "noise": noise}).fit()
    assert results.test_no_effect("noise").pvalue > 0.05
    assert results.test_no_effect("real").pvalue < 1e-3


def test_a_vector_valued_grid_is_one_predictor_for_each_coordinate(model):
    (y, first), (_, second) = daily(seed=1), daily(seed=2)
    both = FDataGrid(np.stack([first, second], axis=2), HOURS, coordinate_names=("hip", "knee"))
    results = model(y, both).fit()
    expected = model(y, {"hip": first, "knee": second}, grid=HOURS).fit()
    pd.testing.assert_series_equal(results.params, expected.params)
    close(results.predict(both), expected.fittedvalues)


def test_each_predictor_has_its_own_dimension(study):
    model = CircularFLM(study["score"], study[["left", "right", "age", "sex"]])
    assert model.fit(m={"left": 7}).m == {"left": 7, "right": 5}


@pytest.mark.filterwarnings("ignore::fdaext.FitWarning")
@pytest.mark.parametrize(
    ("kind", "method"),
    [
        (SplineFLM, "reml"),
        (SplineFLM, "gcv"),
        (SplineFLM, "cv"),
        (DerivativeFLM, "reml"),
        (DerivativeFLM, "cv"),
    ],
)
def test_each_predictor_has_its_own_penalties(study, kind, method):
    model = kind(
        study["score"], study[["left", "right", "age", "sex"]], basis=FourierBasis((0, 24), 7)
    )
    results = model.fit(method)
    chosen = {name: results.penalties[name] for name in results.penalties.index.unique(0)}
    close(model.fit(**chosen).params, results.params)
    last = list(chosen.values())[-1 if kind is DerivativeFLM else 0]
    assert (
        kind is DerivativeFLM or last["right"] > 1e4 * last["left"]
    )  # its unit is 1000 times larger
    if method == "cv":
        start = model.fit().penalties
        given = {name: start[name] for name in chosen}
        assert model.fit(**chosen).risk_bounds().iloc[0] < model.fit(**given).risk_bounds().iloc[0]


@pytest.mark.parametrize("terms", ["age * C(sex)", "np.log(age) + sex", "center(age) + I(age**2)"])
def test_formula_terms_match_statsmodels(study, terms):
    scores = study["left"].array.to_basis(FourierBasis((0, 24), 3)).coefficients
    plain = study[["score", "age", "sex"]].assign(a=scores[:, 0], b=scores[:, 1], c=scores[:, 2])
    expected = smf.ols(f"np.sqrt(score) ~ {terms} + a + b + c", plain.iloc[:100]).fit()
    results = CircularFLM.from_formula(f"np.sqrt(score) ~ left + {terms}", study.iloc[:100]).fit(
        m=3
    )
    close(np.sort(results.bse), np.sort(expected.bse))
    close(results.predict(study.iloc[100:]), expected.predict(plain.iloc[100:]))
    close(
        results.predict(study["left"].array[100:], study.iloc[100:]),
        expected.predict(plain.iloc[100:]),
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("score ~ left - 1", "intercept"),
        ("score ~ left:age", "bare name"),
        ("score ~ age", "names no curves"),
        ("score ~ left + height", "height"),
        ("left + age", "form"),
        ("C(sex) ~ left", "one numeric column"),
    ],
)
def test_bad_formulas(study, formula, message):
    with pytest.raises(ValueError, match=message):
        SplineFLM.from_formula(formula, study)


@pytest.mark.parametrize("formula", [False, True])
def test_missing_and_unseen_categories(study, formula):
    def fit(table, **keywords):
        if formula:
            return SplineFLM.from_formula("score ~ left + age + C(sex)", table, **keywords).fit()
        return SplineFLM(table["score"], table[["left", "age", "sex"]], **keywords).fit()

    gappy = study.assign(sex=study["sex"].where(study.index != "s3"))
    with pytest.raises(ValueError, match="1 of 120 rows of the covariates"):
        fit(gappy)
    results = fit(gappy, missing="drop")
    pd.testing.assert_series_equal(results.fittedvalues, fit(study.drop("s3")).fittedvalues)
    with pytest.raises(ValueError, match="never saw"):
        results.predict(study.assign(sex="x"))
    with pytest.raises(ValueError, match="missing values"):
        results.predict(gappy)


def test_new_covariates_are_matched_by_name_or_position(study):
    curves = study["left"].array
    results = SplineFLM(study["score"], curves, study[["age", "sex"]]).fit()
    expected = results.fittedvalues.iloc[:1]
    age, sex = study.iloc[0][["age", "sex"]]
    for row in (
        study[["sex", "age"]].iloc[:1],
        study[["age", "sex"]].iloc[0],
        {"age": age, "sex": sex},
        [age, sex],
    ):
        close(results.predict(curves[0], row), expected)
    with pytest.raises(ValueError, match=r"needs the covariates \['age', 'sex'\]"):
        results.predict(curves)


def test_numbers_held_as_text_are_not_taken_for_categories(study):
    with pytest.raises(ValueError, match="numbers as text"):
        SplineFLM(study["score"], study["left"], study["age"].astype(str))
    with pytest.raises(ValueError, match="numbers as text"):
        SplineFLM.from_formula("score ~ left + age", study.astype({"age": str}))


def test_a_formula_reads_columns_as_covariates_does(study, tmp_path):
    untidy = study.astype({"age": object, "sex": "string"}).assign(
        band=pd.cut(study["age"], 3), site=pd.Categorical(np.resize([1, 2, 5], N)), log=np.nan
    )
    names = ["age", "sex", "band", "site"]
    expected = SplineFLM(untidy["score"], untidy["left"], untidy[names]).fit().fittedvalues
    formula = f"log(exp(score)) ~ left + {' + '.join(names)}"
    SplineFLM.from_formula(formula, untidy).fit().save(tmp_path / "fit")
    close(load(tmp_path / "fit").predict(untidy.astype({"site": int})), expected)


def test_a_level_that_occurs_only_in_dropped_rows_is_no_term(study):
    study["site"] = np.resize([1, 2, 3], N)
    gappy = study.assign(score=study["score"].where(study["site"] > 1))
    results = SplineFLM.from_formula("score ~ left + C(site)", gappy, missing="drop").fit()
    expected = SplineFLM.from_formula("score ~ left + C(site)", study[study["site"] > 1]).fit()
    pd.testing.assert_series_equal(results.params, expected.params)


def test_a_formula_on_a_dict_takes_the_one_index_there_is(study):
    wide = pd.DataFrame(study["left"].array.data_matrix[:, :, 0], study.index, FIRST)
    data = {"y": study["score"].to_numpy(), "x": wide, "age": study["age"].to_numpy()}
    results = SplineFLM.from_formula("y ~ x + age", data).fit()
    pd.testing.assert_series_equal(results.predict(data), results.fittedvalues)
    assert results.fittedvalues.index.equals(study.index)


@pytest.mark.parametrize(
    "term",
    ["I(age - np.mean(age))", "I(age / age.max())", "np.cumsum(age)", "C(age > np.median(age))"],
)
def test_a_term_that_looks_across_rows_is_refused(study, term):
    with pytest.raises(ValueError, match=r"across rows.*center\("):
        SplineFLM.from_formula(f"score ~ left + {term}", study)


def test_other_python_that_works_row_by_row_is_accepted(study):
    results = SplineFLM.from_formula("score ~ left + np.round(age) + I(age.clip(30))", study).fit()
    close(results.predict(study.iloc[5:6]), results.fittedvalues.iloc[5:6])


def test_a_lag_takes_the_row_before_even_if_that_is_dropped(study):
    study["site"] = np.where(np.arange(N) == 7, "lost", np.resize(["a", "b"], N))
    study.loc[["s7", "s30"], "score"] = study.loc["s50", "age"] = study.loc["s60", "sex"] = np.nan
    study["before"] = study["age"].shift(1)
    fits = [
        SplineFLM.from_formula(f"score ~ left + {term} + sex + site", study, missing="drop").fit()
        for term in ("lag(age)", "before")
    ]
    assert fits[0].nobs == N - 5
    close(fits[0].params, fits[1].params)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("terms", ["cr(age, df=4)", "age + cc(age, df=5)", "cr(age, df=3) * sex"])
def test_bases_that_hold_the_constant_match_statsmodels(study, terms):
    scores = study["left"].array.to_basis(FourierBasis((0, 24), 3)).coefficients
    plain = study[["score", "age", "sex"]].assign(a=scores[:, 0], b=scores[:, 1], c=scores[:, 2])
    expected = smf.ols(f"score ~ {terms} + a + b + c", plain).fit()
    results = CircularFLM.from_formula(f"score ~ left + {terms}", study).fit(m=3)
    assert results.df_model == expected.df_model
    close(results.predict(study.iloc[:9]), expected.fittedvalues.iloc[:9])


@pytest.mark.parametrize("term", ["C(id)", "C(id + 1, contr.poly)", "C(id % 900):C(id // 900)"])
def test_many_levels_are_refused_before_their_columns_are_built(term):
    y, X = daily(20_000)
    tracemalloc.start()
    with pytest.raises(ValueError, match="limit of 1,000"):
        SplineFLM.from_formula(f"y ~ X + {term}", {"y": y, "X": X, "id": np.arange(20_000)})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8


def test_few_levels_of_a_variable_with_many_values_are_accepted():
    y, X = daily(2000)
    data = {"y": y, "X": X, "id": np.arange(2000)}
    assert "C(id % 2)[T.1]" in SplineFLM.from_formula("y ~ X + C(id % 2)", data).fit().params


def test_messages_carry_no_colour_codes(study):
    with pytest.raises(ValueError, match="cannot be read") as caught:
        SplineFLM.from_formula("score ~ left + (age", study)
    assert "\x1b" not in "".join(traceback.format_exception(caught.value))
