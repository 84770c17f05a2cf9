"""Plots of what was chosen, and of the curves' spectrum."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from fdaext._base import Array
from fdaext.core.solution import Choice
from fdaext.results.plots.canvas import axes_for, literal, value_name
from fdaext.terms.slope import Predictor

_CHOSEN: dict[str, Any] = {"color": "C3", "label": "chosen"}
_SHOWN_DECADES = 6


def family_weights(ax: Any, weights: pd.Series) -> Any:
    ax = axes_for(ax)
    ax.bar(weights.index, weights)
    ax.set(xlabel="family of priors", ylabel="weight", ylim=(0, 1))
    return ax


def member_weights(ax: Any, weights: pd.Series) -> Any:
    ax = axes_for(ax)
    ax.barh(list(map(literal, weights.index[::-1])), weights[::-1])
    ax.set(xlabel="weight", xlim=(0, 1))
    return ax


def dimensions(ax: Any, choice: Choice) -> Any:
    ax, path = axes_for(ax), choice.path
    ax.plot(path["m"], path["criterion"], marker="o", label="contrast + penalty")
    ax.plot(path["m"], path["contrast"], ls="--", color="0.5", label="contrast")
    ax.axvline(choice.dimension, **_CHOSEN)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="m", ylabel="criterion")
    ax.legend(fontsize="small")
    return ax


def penalties(ax: Any, choice: Choice, method: str) -> Any:
    ax, path = axes_for(ax), pd.DataFrame(choice.path)
    _penalties(ax, path[np.isfinite(path["criterion"])], choice.values, method)
    ax.legend(fontsize="small")
    return ax


def _penalties(ax: Any, path: pd.DataFrame, chosen: dict[str, float], method: str) -> None:
    """A curve if one value was searched, and otherwise a surface over the first two."""
    if method == "reml":
        path = path.drop(columns="inner_penalty", errors="ignore")
    elif "length_scale" in path:
        path = path[np.isclose(path["length_scale"], chosen["length_scale"])]
    searched = [name for name in chosen if name in path and np.ptp(np.log(path[name])) > 1e-6]
    across, *others = searched or list(chosen)[:1]
    least = path["criterion"].min()
    # Far from the optimum the criterion is huge, and would flatten what matters.
    if method == "reml":
        height, label = np.log10(1 + path["criterion"] - least), "log10(1 + excess REML)"
    else:
        height, label = np.log10(path["criterion"] + 1e-300), f"log10 of {method} error"
    if not others:
        order = np.argsort(path[across].to_numpy())
        ax.set(xscale="log", xlabel=across, ylabel=label)
        ax.plot(path[across].iloc[order], height.iloc[order], marker=".")
        ax.axvline(chosen[across], **_CHOSEN)
        return
    distance = np.abs(np.log10(path[across] / chosen[across]))
    near = distance <= max(_SHOWN_DECADES, distance.quantile(0.25))
    x, y, height = np.log10(path[across][near]), np.log10(path[others[0]][near]), height[near]
    surface = ax.tricontourf(
        x, y, height.clip(upper=height.quantile(0.9) + 1e-9), levels=20, cmap="viridis_r"
    )
    ax.figure.colorbar(surface, ax=ax, label=label)
    ax.plot(
        np.log10(chosen[across]), np.log10(chosen[others[0]]), "*", ms=12, clip_on=False, **_CHOSEN
    )
    ax.set(xlabel=f"log10 {across}", ylabel=f"log10 {others[0]}")


def eigenvalues(ax: Any, values: Array, predictor: Predictor, m: int | None) -> Any:
    ax = axes_for(ax)
    shown = np.flatnonzero(values > 1e-20 * values.max())
    ax.semilogy(shown + 1, values[shown], marker=".", label="eigenvalue")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("principal component" if m is None else "Fourier coefficient j")
    ax.set_ylabel(f"variance of {value_name(predictor)}")
    if m is not None:
        ax.axvline(m, **{**_CHOSEN, "label": "chosen m"})
        ax.legend(fontsize="small")
    return ax
