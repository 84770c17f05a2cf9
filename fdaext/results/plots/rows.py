"""Plots with a point for each row."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import special

from fdaext._base import Array
from fdaext.results.plots.canvas import axes_for, literal

_LABELLED_ROWS = 3
_MOST_POINTS = 5000


def validation(
    ax: Any, predicted: Array, measured: Array, figures: pd.Series, response: str, held_out: bool
) -> Any:
    ax, shown = axes_for(ax), slice(None, None, -(-len(measured) // _MOST_POINTS))
    ax.axline((measured[0], measured[0]), slope=1, color="0.5", lw=0.8)
    ax.plot(measured[shown], predicted[shown], ".", alpha=0.7)
    lines = (
        f"{name.upper() if name != 'bias' else name} {figures[name]:.3g}"
        for name in ("rmsep", "bias", "rpd")
    )
    ax.text(0.03, 0.97, "\n".join(lines), transform=ax.transAxes, va="top", fontsize="small")
    ax.set_xlabel(literal(f"measured {response}"))
    ax.set_ylabel(literal(f"predicted {response}" + ", held out" * held_out))
    return ax


def reliability(
    ax: Any,
    chances: Array,
    y: Array,
    weights: Array,
    figures: pd.Series,
    response: str,
    held_out: bool,
) -> Any:
    """The share of successes against their predicted probability, in bins of equal size."""
    ax, count = axes_for(ax), int(np.clip(len(y) // 20, min(len(y), 3), 10))
    bins = np.array_split(np.argsort(chances), count)
    table = np.column_stack([chances, y, np.ones(len(y))])
    sums = np.array([weights[x] @ table[x] for x in bins]).T
    (predicted, observed), sizes = sums[:2] / sums[2], sums[2]
    ax.axline((0, 0), slope=1, color="0.5", lw=0.8)
    ax.errorbar(predicted, observed, np.sqrt(predicted * (1 - predicted) / sizes), fmt="o")
    lines = f"log loss {figures['log_loss']:.3g}\nAUC {figures['auc']:.3g}"
    ax.text(0.03, 0.97, lines, transform=ax.transAxes, va="top", fontsize="small")
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), ylabel=literal(f"observed share of {response}"))
    ax.set_xlabel("predicted probability" + ", held out" * held_out)
    return ax


def diagnostics(ax: Any, fitted: Array, influence: pd.DataFrame, response: str) -> Array:
    if ax is None:
        figure, by_name = plt.subplot_mosaic("ab;cd;ee", figsize=(9, 9))
        figure.subplots_adjust(0.09, 0.06, 0.98, 0.98, wspace=0.25, hspace=0.3)
        ax = list(by_name.values())
    residuals, cook = influence["student_resid"].to_numpy(), influence["cooks_d"].to_numpy()
    count = len(residuals)
    normal = special.ndtri((residuals.argsort().argsort() + 0.5) / count)
    views = [
        (fitted, residuals, literal(f"fitted {response}"), "studentised residual"),
        (normal, residuals, "normal quantile", "studentised residual"),
        (influence["hat_diag"].to_numpy(), residuals, "leverage", "studentised residual"),
        (np.arange(count), cook, "row", "Cook's distance"),
        (np.arange(count), residuals, "row", "studentised residual"),
    ]
    worst = cook.argsort()[::-1]
    # A large sample is thinned, but keeps its most influential rows.
    shown = np.union1d(np.arange(0, count, -(-count // _MOST_POINTS)), worst[: _MOST_POINTS // 10])
    axes = np.ravel(ax)
    for panel, (x, y, x_label, y_label) in zip(axes, views, strict=False):
        panel.axline(
            (x[0], x[0] if x is normal else 0), slope=int(x is normal), color="0.5", lw=0.8
        )
        panel.plot(x[shown], y[shown], ".", alpha=0.7)
        for row in worst[:_LABELLED_ROWS]:
            label = literal(str(influence.index[row])[:24])
            inwards = -1 if x[row] > np.mean(panel.get_xlim()) else 1
            panel.annotate(
                label,
                (x[row], y[row]),
                (4 * inwards, 0),
                textcoords="offset points",
                fontsize="small",
                ha="left" if inwards > 0 else "right",
                va="center",
            )
        panel.set(xlabel=x_label, ylabel=y_label)
    return axes
