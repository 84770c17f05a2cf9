"""matplotlib plots of a fit."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.mathtext import MathTextParser
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy import special

from fdaext._base import Array
from fdaext.core.solution import Choice
from fdaext.terms.slope import Predictor

_CHOSEN: dict[str, Any] = {"color": "C3", "label": "chosen"}
_LABELLED_ROWS = 3
_MOST_POINTS = 5000
_SHOWN_DECADES = 6


def slope(
    ax: Any,
    predictor: Predictor,
    bands: dict[str, pd.DataFrame],
    derivative: int,
    ends: pd.Series | None,
) -> Any:
    ax = _axes(ax)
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
            marker.set_label(_literal(f"weight on {label}: {weight:.3g}"))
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
    ax.set_xlabel(_axis_name(predictor.argument_name or "t"))
    ax.set_ylabel(f"{what} for {_value_name(predictor)}")
    ax.legend(fontsize="small")
    return ax


def _drawn(predictor: Predictor, band: pd.DataFrame) -> pd.DataFrame:
    """Blank in the holes. The width ripples from knot to knot, so its smooth envelope is drawn."""
    hidden = pd.Series(predictor.in_holes(band.index.to_numpy()), band.index)
    half, steps = (
        (band["upper"] - band["slope"]).mask(hidden),
        2 * len(band) // predictor.space.coarse.size,
    )
    window = {"window": min(steps, len(band) // 25) | 1, "center": True, "min_periods": 1}
    half = half.rolling(**window).max().rolling(**window).mean()
    return band.assign(lower=band["slope"] - half, upper=band["slope"] + half).mask(hidden, axis=0)


def panels(axes: Any, names: list[str], draw: Callable[..., Any]) -> Array:
    if axes is None:
        size = (6.4, 1 + 2.6 * len(names))
        axes = plt.subplots(len(names), figsize=size, layout="constrained")[1]
    if np.size(axes) != len(names):
        raise ValueError(f"Pass an Axes for each of {names}, or predictor= for one of them.")
    return np.array(
        [draw(ax, predictor=name) for ax, name in zip(np.ravel(axes), names, strict=True)]
    )


def effects(ax: Any, predictor: Predictor, table: pd.DataFrame, response: str, alpha: float) -> Any:
    ax, signs = _axes(ax), (table["lower"] > 0) * 1 - (table["upper"] < 0)
    cells = table.assign(sign=signs).pivot(index="width", columns="t", values="sign")
    cells.loc[:, predictor.in_holes(cells.columns.to_numpy())] = 0
    colours, rows = ListedColormap(["C0", "0.92", "C3"]), np.arange(len(cells))
    ax.pcolormesh(cells.columns, rows, cells, cmap=colours, vmin=-1.5, vmax=1.5)
    ax.set_yticks(rows, [f"{width:.3g}" for width in cells.index])
    ax.set(xlabel=_axis_name(predictor.argument_name or "t"), ylabel="width of the window")
    ax.set_xlim(predictor.domain.start, predictor.domain.end)
    labels = [_literal(text) for text in (f"lower {response}", "unclear", f"higher {response}")]
    ax.legend(
        handles=[Patch(color=colours(k), label=label) for k, label in enumerate(labels)],
        title=f"Higher {_value_name(predictor)} goes with ({100 * (1 - alpha):g}% simultaneous)",
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        fontsize="small",
        title_fontsize="small",
        frameon=False,
    )
    return ax


def validation(
    ax: Any, predicted: Array, measured: Array, figures: pd.Series, response: str, held_out: bool
) -> Any:
    ax, shown = _axes(ax), slice(None, None, -(-len(measured) // _MOST_POINTS))
    ax.axline((measured[0], measured[0]), slope=1, color="0.5", lw=0.8)
    ax.plot(measured[shown], predicted[shown], ".", alpha=0.7)
    lines = (
        f"{name.upper() if name != 'bias' else name} {figures[name]:.3g}"
        for name in ("rmsep", "bias", "rpd")
    )
    ax.text(0.03, 0.97, "\n".join(lines), transform=ax.transAxes, va="top", fontsize="small")
    ax.set_xlabel(_literal(f"measured {response}"))
    ax.set_ylabel(_literal(f"predicted {response}" + ", held out" * held_out))
    return ax


def reliability(
    ax: Any, chances: Array, y: Array, figures: pd.Series, response: str, held_out: bool
) -> Any:
    """The share of successes against their predicted probability, in bins of equal size."""
    ax, bins = (
        _axes(ax),
        np.array_split(np.argsort(chances), int(np.clip(len(y) // 20, min(len(y), 3), 10))),
    )
    predicted, observed, sizes = np.array(
        [(chances[x].mean(), y[x].mean(), len(x)) for x in bins]
    ).T
    ax.axline((0, 0), slope=1, color="0.5", lw=0.8)
    ax.errorbar(predicted, observed, np.sqrt(predicted * (1 - predicted) / sizes), fmt="o")
    lines = f"log loss {figures['log_loss']:.3g}\nAUC {figures['auc']:.3g}"
    ax.text(0.03, 0.97, lines, transform=ax.transAxes, va="top", fontsize="small")
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), ylabel=_literal(f"observed share of {response}"))
    ax.set_xlabel("predicted probability" + ", held out" * held_out)
    return ax


def family_weights(ax: Any, weights: pd.Series) -> Any:
    ax = _axes(ax)
    ax.bar(weights.index, weights)
    ax.set(xlabel="family of priors", ylabel="weight", ylim=(0, 1))
    return ax


def dimensions(ax: Any, choice: Choice) -> Any:
    ax, path = _axes(ax), choice.path
    ax.plot(path["m"], path["criterion"], marker="o", label="contrast + penalty")
    ax.plot(path["m"], path["contrast"], ls="--", color="0.5", label="contrast")
    ax.axvline(choice.dimension, **_CHOSEN)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="m", ylabel="criterion")
    ax.legend(fontsize="small")
    return ax


def penalties(ax: Any, choice: Choice, method: str) -> Any:
    ax, path = _axes(ax), pd.DataFrame(choice.path)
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
    ax = _axes(ax)
    shown = np.flatnonzero(values > 1e-20 * values.max())
    ax.semilogy(shown + 1, values[shown], marker=".", label="eigenvalue")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("principal component" if m is None else "Fourier coefficient j")
    ax.set_ylabel(f"variance of {_value_name(predictor)}")
    if m is not None:
        ax.axvline(m, **{**_CHOSEN, "label": "chosen m"})
        ax.legend(fontsize="small")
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
        (fitted, residuals, _literal(f"fitted {response}"), "studentised residual"),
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
            label = _literal(str(influence.index[row])[:24])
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


def _axes(ax: Any) -> Any:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _literal(text: str) -> str:
    """matplotlib would read what lies between two dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _value_name(predictor: Predictor) -> str:
    return _axis_name(predictor.value_name) if predictor.value_name else _literal(predictor.name)


def _axis_name(text: str) -> str:
    """scikit-fda draws axis names as mathtext. Dollar signs that cannot be meant so stay text."""
    formulas = text.split("$")[1::2]
    if text.count("$") % 2 or any(not part or part != part.strip() for part in formulas):
        return _literal(text)
    try:
        MathTextParser("path").parse(text)
    except ValueError:
        return _literal(text)
    return text
