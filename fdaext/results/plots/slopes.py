"""Plots of a slope and of its effects."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from fdaext.results.plots.canvas import axes_for, axis_name, literal, value_name
from fdaext.terms.slope import Predictor


def slope(
    ax: Any,
    predictor: Predictor,
    bands: dict[str, pd.DataFrame],
    derivative: int,
    ends: pd.Series | None,
) -> Any:
    ax = axes_for(ax)
    bands = {label: _drawn(predictor, band) for label, band in bands.items()}
    for (label, band), shade in zip(reversed(bands.items()), (0.3, 0.15), strict=False):
        ax.fill_between(
            band.index, band["lower"], band["upper"], color="C0", alpha=shade, lw=0, label=label
        )
    ax.axhline(0, color="0.5", lw=0.8)
    ax.plot(
        band.index,
        band["slope"],
        color="C0",
        label="estimate" if ends is None else "interior slope",
    )
    if ends is not None and ends.any():
        # Point masses are in other units than the slope, so they get no place on its axis.
        for (label, weight), place in zip(ends.iloc[:2].items(), (0, 1), strict=True):
            marker = ax.axvline(band.index[-place], color="C1", ls=("--", ":")[place])
            marker.set_label(literal(f"weight on {label}: {weight:.3g}"))
    # Bands flare at the ends, and the simultaneous one is wide; neither may flatten the estimate.
    narrowest = list(bands.values())[-1]
    low, high = narrowest["lower"].quantile(0.05), narrowest["upper"].quantile(0.95)
    reach = 0.2 * (high - low)
    bottom, top = ax.get_ylim()
    ax.set_ylim(
        max(bottom, min(low, band["slope"].min(), 0) - reach),
        min(top, max(high, band["slope"].max(), 0) + reach),
    )
    what = "slope" if not derivative else f"derivative {derivative} of the slope"
    ax.set_xlabel(axis_name(predictor.argument_name or "t"))
    label = f"{what} for {value_name(predictor)}"
    ax.set_ylabel(
        label if predictor.role.smooth_of is None else literal(predictor.name + "'" * derivative)
    )
    ax.legend(fontsize="small")
    return ax


def _drawn(predictor: Predictor, band: pd.DataFrame) -> pd.DataFrame:
    """Blank in the holes. The width ripples from knot to knot, so its smooth envelope is drawn."""
    hidden = pd.Series(predictor.in_holes(band.index.to_numpy()), band.index)
    half = (band["upper"] - band["slope"]).mask(hidden)
    steps = 2 * len(band) // predictor.space.coarse.size
    window = {"window": min(steps, len(band) // 25) | 1, "center": True, "min_periods": 1}
    half = half.rolling(**window).max().rolling(**window).mean()
    return band.assign(lower=band["slope"] - half, upper=band["slope"] + half).mask(hidden, axis=0)


def effects(ax: Any, predictor: Predictor, table: pd.DataFrame, response: str, alpha: float) -> Any:
    ax, signs = axes_for(ax), (table["lower"] > 0) * 1 - (table["upper"] < 0)
    cells = table.assign(sign=signs).pivot(index="width", columns="t", values="sign")
    cells.loc[:, predictor.in_holes(cells.columns.to_numpy())] = 0
    colours, rows = ListedColormap(["C0", "0.92", "C3"]), np.arange(len(cells))
    ax.pcolormesh(cells.columns, rows, cells, cmap=colours, vmin=-1.5, vmax=1.5)
    ax.set_yticks(rows, [f"{width:.3g}" for width in cells.index])
    ax.set(xlabel=axis_name(predictor.argument_name or "t"), ylabel="width of the window")
    ax.set_xlim(predictor.domain.start, predictor.domain.end)
    labels = [literal(text) for text in (f"lower {response}", "unclear", f"higher {response}")]
    ax.legend(
        handles=[Patch(color=colours(k), label=label) for k, label in enumerate(labels)],
        title=f"Higher {value_name(predictor)} goes with ({100 * (1 - alpha):g}% simultaneous)",
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        fontsize="small",
        title_fontsize="small",
        frameon=False,
    )
    return ax


def local_slopes(ax: Any, predictor: Predictor, table: pd.DataFrame, response: str) -> Any:
    """`table` has a column for each predicted value."""
    ax, colours = axes_for(ax), colormaps["viridis"](np.linspace(0, 0.9, table.shape[1]))
    ax.axhline(0, color="0.5", lw=0.8)
    for (value, slope), colour in zip(table.items(), colours, strict=True):
        ax.plot(table.index, slope, color=colour, label=f"{value:.3g}")
    ax.set_xlabel(axis_name(predictor.argument_name or "t"))
    ax.set_ylabel(f"local slope for {value_name(predictor)}")
    ax.legend(title=literal(f"predicted {response}"), fontsize="small", title_fontsize="small")
    return ax
