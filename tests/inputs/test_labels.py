"""Column labels give the right grid, or an error that names them."""

import calendar

import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily

from fdaext import CircularFLM, FitWarning, SplineFLM

Y, X = daily()
STEPS = 600 + 25 * HOURS
DAYS = pd.date_range("2023-01-20", periods=24)
MONTHS = pd.date_range("2022-10-01", periods=24, freq="MS")
HALF_HOURS = pd.date_range("2023-05-01", periods=24, freq="30min")


def written(form, values, comma=False):
    return [form.format(v).replace(".", "," if comma else ".") for v in values]


READABLE = {
    **{
        form: (written(form, STEPS), STEPS)
        for form in (
            *("{:.0f} cm-1", "{:.4e}cm-1", "NIR2_{:.0f}", "band-{:.0f}", "wl.{:.0f}", "{:,.0f}"),
            *("Absorbance ({:.1f} nm)", "{:.0f} 1/cm", "{:05.0f}", "{:,.1f}"),
        )
    },
    "decimal comma": (written("{:.2f}", STEPS + 0.5, comma=True), STEPS + 0.5),
    "some whole": (written("{:g} nm", 850 + HOURS / 2, comma=True), 850 + HOURS / 2),
    "negative": (written("{:.0f} ms", -STEPS), -STEPS),
    "minus sign": (written("−{:.0f} ms", STEPS), -STEPS),
    "across zero": (written("t{:+.0f}", HOURS - 9), HOURS - 9),
    "tenths": (written("{:.1f}", 1.1 + HOURS / 10), 1.1 + HOURS / 10),
    "padded halves": (written("{:05.2f}", HOURS / 2), HOURS / 2),
    "AM and PM": ([f"{(h - 1) % 12 + 1:.0f} {'AP'[int(h > 11)]}M" for h in HOURS], HOURS),
    "durations": (list(map(str, pd.to_timedelta(2 * HOURS, unit="h"))), 2 * HOURS),
    "whole dates": (DAYS.strftime("%Y%m%d").astype(int), HOURS + 19),
    "intervals": (pd.interval_range(0, 24), HOURS + 0.5),
    **{
        form: (DAYS.strftime(form), HOURS + 19)
        for form in (
            *("%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "X%Y.%m.%d", "%d %b", "%B %d, %Y"),
            *("%d%b%Y", "%m/%d", "rain_%Y-%m-%d"),
        )
    },
    **{
        form: (HALF_HOURS.strftime(form), HOURS / 2)
        for form in ("load %H:%M", "%Hh%M", "%d/%m/%Y %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%Y%m%d%H%M")
    },
    **{form: (MONTHS.strftime(form), HOURS + 10) for form in ("%Y-%m", "%b %Y", "%Y%m")},
    "months": (list(calendar.month_name)[1:], HOURS[1:13]),
    "water year": (MONTHS[:12].strftime("t_%b"), HOURS[10:22]),
    "weekdays": (list(calendar.day_abbr), HOURS[1:8]),
}


@pytest.mark.parametrize("form", READABLE)
def test_labels_give_the_grid(form):
    labels, grid = READABLE[form]
    values = X[:, : len(grid)]
    got, expected = (
        SplineFLM(Y, pd.DataFrame(values, columns=labels)),
        SplineFLM(Y, values, grid=grid),
    )
    close(got.fit().slope.domain_range, expected.fit().slope.domain_range)
    close(got.fit().params, expected.fit().params, 1e-6)


@pytest.mark.parametrize("form", ["months", "%d/%m/%Y", "%d %b", "AM and PM", "{:.0f} cm-1"])
def test_labels_sorted_as_text_are_put_back_in_order(form):
    labels, grid = READABLE[form]
    table = pd.DataFrame(X[:, : len(grid)], columns=labels)
    close(SplineFLM(Y, table[sorted(labels)]).fit().params, SplineFLM(Y, table).fit().params, 1e-6)


@pytest.mark.parametrize("form", READABLE)
@pytest.mark.parametrize("stray", ["fat", "Unnamed: 0", "ID2"])
def test_a_stray_column_is_named(form, stray):
    labels, grid = READABLE[form]
    table = pd.DataFrame(X[:, : len(grid)], columns=list(map(str, labels))).assign(**{stray: Y})
    with pytest.raises(ValueError, match=stray):
        SplineFLM(Y, table)


def test_strays_among_numbers_or_beside_a_grid_are_named():
    table = pd.DataFrame(X, columns=STEPS.astype(int) + 1000)
    with pytest.raises(ValueError, match=r"\['0'\]"):
        SplineFLM(Y, pd.concat([table, pd.Series(Y)], axis=1))
    for grid in (HOURS, np.arange(25)):
        with pytest.raises(ValueError, match="fat"):
            SplineFLM(Y, table.assign(fat=Y), grid=grid)
    with pytest.raises(ValueError, match="fat"):
        SplineFLM(Y, table).fit().predict(table.iloc[:, 1:].assign(fat=Y))
    with pytest.warns(FitWarning, match="baseline"):
        results = SplineFLM(Y, table.rename(columns={1600: "baseline"}), grid=HOURS).fit()
    close(results.params, SplineFLM(Y, X, grid=HOURS).fit().params)


@pytest.mark.parametrize(
    "labels",
    [
        DAYS.strftime("%d.%m"),
        pd.date_range("2023-02-01", periods=24).strftime("%d.%m"),
        [f"{day.day}.{day.month}" for day in DAYS],
        pd.date_range("2023-01-01", periods=12).strftime("%d/%m/%Y"),
        HALF_HOURS.strftime("%H%M"),
        HALF_HOURS.strftime("%H.%M"),
        written("{:,.0f}", STEPS + 1000),
        written("t-{:.0f}", STEPS[::-1]),
    ],
)
def test_ambiguous_labels_ask_for_a_grid_and_then_work(labels):
    table, grid = pd.DataFrame(X[:, : len(labels)], columns=labels), HOURS[: len(labels)]
    with pytest.raises(ValueError, match=rf"ambiguous.*{labels[0]}.*grid="):
        SplineFLM(Y, table)
    results = SplineFLM(Y, table, grid=grid).fit()
    close(results.predict(table.iloc[:, ::-1]), SplineFLM(Y, table.to_numpy()).fit().fittedvalues)


@pytest.mark.parametrize("prefix", ["x", "scale__x", "column_"])
def test_names_that_a_library_made_up_are_not_points(prefix):
    table = pd.DataFrame(X).add_prefix(prefix)
    results = CircularFLM(Y, table, period=12).fit()
    close(results.params, CircularFLM(Y, X, period=12).fit().params)
    close(results.predict(table.iloc[:, ::-1]), results.fittedvalues)


def test_a_unit_in_the_labels_names_the_axis():
    table = pd.DataFrame(X, columns=written("{:.0f} nm", STEPS))
    assert SplineFLM(Y, table).fit().slope.argument_names == ("nm",)
