"""polars, pyarrow, xarray and Dask containers give what pandas gives, or are refused by name."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from helpers import HOURS, close, daily
from skfda import FDataGrid

from fdaext import SplineFLM, SplineRegressor

Y, X = daily()
GRID = 400 + HOURS**1.2
NAMES = [f"s{k}" for k in range(80)]
WIDE = pd.DataFrame(X, columns=[f"{t!r} nm" for t in GRID.tolist()])
SCALARS = pd.DataFrame({"age": np.cos(np.arange(80)), "sex": np.resize(["m", "f", "x"], 80)})
EXPECTED = SplineFLM(Y, X, SCALARS, grid=GRID).fit()
LIBRARIES = {
    "polars": pl.from_pandas,
    "pyarrow": lambda table: pa.Table.from_pandas(table, preserve_index=False),
    "arrow-backed": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
}
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


@every_library
def test_tables_keep_their_labels(convert):
    y = convert(pd.DataFrame({"fat": Y}))
    results = SplineFLM(y, convert(WIDE), convert(SCALARS)).fit()
    pd.testing.assert_series_equal(results.params, EXPECTED.params)
    assert "fat on X" in repr(results)
    backwards = (convert(table.iloc[:, ::-1]) for table in (WIDE, SCALARS))
    close(results.predict(*backwards), EXPECTED.fittedvalues)
    with pytest.raises(ValueError, match="fat"):
        SplineFLM(Y, convert(WIDE.assign(fat=Y)))


@every_library
def test_twins_read_the_labels_too(convert):
    twin = SplineRegressor().fit(convert(WIDE), Y)
    close(twin.results_.params, SplineFLM(Y, X, grid=GRID).fit().params)


@every_library
def test_columns_of_any_library_in_a_formula(convert):
    table = convert(SCALARS.assign(y=Y))
    data = {"X": convert(WIDE), **{name: table[name] for name in ("y", "age", "sex")}}
    results = SplineFLM.from_formula("y ~ X + I(np.log(np.exp(age))) + C(sex)", data).fit()
    close(results.params, EXPECTED.params)
    close(results.predict(data), EXPECTED.fittedvalues)


def test_a_polars_table_with_a_curve_in_each_cell_and_ordered_levels():
    table = pl.from_pandas(SCALARS).with_columns(
        y=Y, X=pl.Series(X), sex=pl.col("sex").cast(pl.Enum(["x", "m", "f"]))
    )
    results = SplineFLM.from_formula("y ~ X + age + sex", table, grid=GRID).fit()
    assert "sex[T.f]" in results.params
    close(results.predict(table), EXPECTED.fittedvalues)


def test_tables_without_an_index_go_with_any_index():
    results = SplineFLM(pd.Series(Y, NAMES), pl.from_pandas(WIDE), pl.from_pandas(SCALARS)).fit()
    assert list(results.resid.index) == NAMES


@pytest.mark.parametrize("chunked", [False, True])
def test_xarray_coordinates_are_the_grid_and_the_index(chunked):
    data = xr.Dataset(
        {
            "X": (("id", "nm"), X),
            "y": ("id", Y),
            **{k: ("id", v.tolist()) for k, v in SCALARS.items()},
        },
        {"id": NAMES, "nm": GRID},
    )
    data = data.chunk(id=30) if chunked else data
    for results in (
        SplineFLM(data["y"], data["X"], data[["age", "sex"]]).fit(),
        SplineFLM(data["y"], data.drop_vars("y")).fit(),
        SplineFLM.from_formula("y ~ X + age + sex", data).fit(),
    ):
        close(results.params, EXPECTED.params)
        assert (list(results.resid.index), results.slope.argument_names) == (NAMES, ("nm",))
        close(
            np.asarray(results.predict(data.isel(nm=slice(None, None, -1)))), EXPECTED.fittedvalues
        )
    with pytest.raises(ValueError, match="index"):
        SplineFLM(data["y"][::-1], data["X"])


def test_lazy_tables_are_refused_by_name():
    lazy = dd.from_pandas(WIDE, npartitions=2)
    for arguments in ((Y, lazy), (lazy.iloc[:, 0], X), (Y, X, lazy)):
        with pytest.raises(TypeError, match=r"Dask (DataFrame|Series).*compute"):
            SplineFLM(*arguments)
    with pytest.raises(TypeError, match=r"Polars LazyFrame.*collect"):
        SplineRegressor().fit(pl.from_pandas(WIDE).lazy(), Y)


def test_sample_names_are_an_index():
    curves = FDataGrid(X, GRID, sample_names=NAMES)
    assert list(SplineFLM(Y, curves).fit().predict(curves[:2]).index) == NAMES[:2]
    assert list(SplineFLM(pd.Series(Y), curves).fit().resid.index) == list(range(80))
    with pytest.raises(ValueError, match="index"):
        SplineFLM(pd.Series(Y, NAMES)[::-1], curves)
    with pytest.raises(ValueError, match="sample_names"):
        SplineFLM(Y, pd.Series(curves, NAMES[::-1]))


@pytest.mark.parametrize("form", ["{:.1f}%", "{:.1f} kg/m2", "${:,.2f}", "<{:.1f}", "comma"])
def test_numbers_typed_as_text_are_refused(form):
    numbers = np.resize(np.linspace(20, 35, 25), 80)
    texts = [f"{x:.1f}".replace(".", ",") if form == "comma" else form.format(x) for x in numbers]
    with pytest.raises(ValueError, match="'bmi' holds numbers as text"):
        SplineFLM(Y, X, {"bmi": texts})
    with pytest.raises(ValueError, match="'bmi' holds numbers as text"):
        SplineFLM.from_formula("y ~ X + z:bmi", {"y": Y, "X": X, "bmi": texts, "z": numbers})


def test_codes_are_categories_but_an_id_is_not():
    codes = np.resize([f"{k}{letter}" for k in range(4) for letter in "ABC"], 80)
    assert "plot[T.3C]" in SplineFLM(Y, X, {"plot": codes}).fit().params
    with pytest.raises(ValueError, match="like an ID"):
        SplineFLM(Y, X, {"name": NAMES})


def test_a_functional_response_is_refused_as_such():
    curves = FDataGrid(X, GRID)
    for fit in (
        lambda: SplineFLM(curves, X),
        lambda: SplineFLM(pd.Series(curves), X),
        lambda: SplineFLM(X, X).fit(),
        lambda: SplineFLM.from_formula("a ~ b", {"a": curves, "b": curves}),
        lambda: SplineRegressor().fit(X, curves),
    ):
        with pytest.raises(ValueError, match="functional response"):
            fit()
