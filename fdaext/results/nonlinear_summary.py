"""What the summary of a nonlinear fit shows."""

from typing import Any

import pandas as pd

from fdaext.fitting.fit import Fit
from fdaext.results.description import Description
from fdaext.results.notes import data_notes
from fdaext.results.summary import dependence_items, risk_meaning
from fdaext.results.tables import TextSummary, TextTable, cell, pairs


def summarise(
    results: Description,
    fit: Fit,
    members: pd.DataFrame,
    risks: pd.DataFrame,
    yname: str | None,
    title: str | None,
    alpha: float,
) -> TextSummary:
    overview: dict[str, Any] = {
        "Dep. Variable": yname or fit.response_name,
        "Family": "binomial" if fit.likelihood else "gaussian",
        "No. Observations": fit.dependence.rows,
        "Df Model": round(float(members["df"] @ members["weight"]), 1),
        **dependence_items(results, fit.dependence),
    }
    errors = [
        [str(name), *map(cell, row), risk_meaning(str(name), alpha)]
        for name, row in risks.iterrows()
    ]
    shown = members[(members["weight"] >= 0.005) | (members.index == "linear")]
    weights = [
        [str(name), f"{row.weight:.2f}", f"{row.df:.1f}", cell(row.held_out_mse)]
        for name, row in shown.sort_values("weight", ascending=False).iterrows()
    ]
    tables = [
        pairs(overview, title or "NonlinearModel Results"),
        TextTable(errors, [*risks, "meaning"], "Risk"),
        TextTable(
            weights, ["weight", "df", "held-out mse"], "Members, by the distance of their kernel"
        ),
    ]
    notes = data_notes(fit)
    if members["weight"].iloc[0] == 1:
        notes.insert(0, "No kernel predicts clearly better, so this is the linear fit.")
    return TextSummary(tables, notes)
