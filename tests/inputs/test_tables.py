"""Wide tables, their labels and their types of number."""

import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily, fitted
from skfda import FDataGrid

from fdaext import CircularFLM, SplineFLM

Y, X = daily()


@pytest.mark.parametrize(
    "labels",
    [
        HOURS,
        [str(hour) for hour in HOURS],
        [f"{hour:02.0f}:00" for hour in HOURS],
        [f"{(hour - 1) % 12 + 1:.0f}:00 {'AM' if hour < 12 else 'PM'}" for hour in HOURS],
        [datetime.time(int(hour)) for hour in HOURS],
        pd.to_timedelta(HOURS, unit="h"),
        pd.date_range("2020-01-01", periods=24),
        pd.period_range("2020-03-05", periods=24, freq="h"),
        [f"X{hour:.0f}" for hour in HOURS],
        range(24),
        pd.MultiIndex.from_product([["load"], HOURS]),
    ],
)
def test_wide_tables(model, labels):
    table = pd.DataFrame(X, columns=labels, index=range(100, 180))
    expected = model(Y, FDataGrid(X, HOURS)).fit()
    results = model(Y, table).fit()
    close(results.params, expected.params)
    assert results.fittedvalues.index.equals(table.index)
    pd.testing.assert_series_equal(results.predict(table.iloc[:, ::-1]), results.fittedvalues)


def test_clock_labels_that_run_past_midnight():
    table = pd.DataFrame(X, columns=[f"{(hour + 1) % 24:02.0f}:00" for hour in HOURS])
    close(SplineFLM(Y, table).fit().params, SplineFLM(Y, X, grid=HOURS + 1).fit().params)


def test_named_columns_are_matched_by_name():
    table = pd.DataFrame(X, columns=list("abcdefghijklmnopqrstuvwx"))
    results = SplineFLM(Y, table, grid=HOURS).fit()
    close(results.predict(table.iloc[:, ::-1]), results.fittedvalues)
    with pytest.raises(ValueError, match=r"\['age'\] are neither"):
        SplineFLM(Y, pd.DataFrame(X, columns=HOURS).assign(age=1))


@pytest.mark.parametrize("kind", [np.int32, np.float32, "Int64", object])
def test_other_number_types(model, kind):
    whole = np.round(100 * X)
    table = pd.DataFrame(whole, columns=HOURS).astype(kind)
    close(fitted(model, Y, table), fitted(model, Y, whole, grid=HOURS))


def test_forms_of_y(model):
    y = np.round(10 * Y)
    for form in (y[:, None], y.astype(int), list(y), pd.DataFrame({"a": y})):
        close(fitted(model, form, X), fitted(model, y, X))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([*(f"h{k}" for k in range(23)), "age"], r"\['age'\] are neither"),
        (list("abcdefghijklmnopqrstuvwx"), "cannot be read.*'a'.*grid="),
        (pd.MultiIndex.from_product([["a", "b"], range(12)]), "more than one level"),
    ],
)
def test_labels_that_cannot_be_read_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        SplineFLM(Y, pd.DataFrame(X, columns=labels))


def test_timestamps_keep_their_time_of_day():
    def table(start):
        return pd.DataFrame(X, columns=pd.date_range(start, periods=24, freq="h"))

    results = CircularFLM(Y, table("2021-01-01")).fit()
    close(results.predict(table("2022-06-01")), results.fittedvalues)
    close(results.predict(pd.DataFrame(X)), results.fittedvalues)
    with pytest.raises(ValueError, match=r"\[12, 35\]"):
        results.predict(table("2021-01-01 12:00"))


def test_new_rows_may_come_as_the_whole_table():
    y, X = daily()
    curves = pd.DataFrame(X, columns=[f"{hour:g}" for hour in HOURS])
    table = curves.assign(y=y, age=np.arange(80) % 7, note="checked")
    results = SplineFLM(table["y"], curves, table[["age"]]).fit()
    close(results.predict(table), results.fittedvalues)
    assert results.validate("y", table)["rsquared"] == pytest.approx(results.rsquared)
