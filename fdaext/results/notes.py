"""What a summary says in words."""

from collections.abc import Iterator

import numpy as np

from fdaext.fitting.fit import Fit
from fdaext.spaces.operators import trends
from fdaext.terms.slope import Predictor


def serial_notes(fit: Fit, cov_type: str, residuals: list[float] | None) -> Iterator[str]:
    # Without correlation, Durbin and Watson's statistic has the mean 2 and the variance 4 / n.
    serial = residuals and residuals[0] < min(2 - 6 / np.sqrt(fit.products.count), 1.5)
    settled = fit.dependence.autocorrelation is not None or fit.dependence.replicates == "given"
    if (serial or cov_type == "HAC") and not settled:
        yield (
            "The tuning and prediction_mse treat consecutive rows as independent. If they are in "
            'time order pass correlation="ar1", and if they come in sets pass groups=.'
        )


def data_notes(fit: Fit) -> list[str]:
    notes, dependence = list(fit.notes), fit.dependence
    if dependence.replicates == "found":
        notes.append(
            f"Replicates were found: the {dependence.rows} rows are {dependence.groups} samples, "
            "and each counts once. groups= overrules this."
        )
    notes += _family_notes(fit)
    if fit.dropped:
        notes.append(f"{fit.dropped} rows with missing values were dropped.")
    return notes + [note for item in fit.layout.functional for note in _predictor_notes(item)]


def _family_notes(fit: Fit) -> Iterator[str]:
    if fit.two_valued:
        yield 'y is 0 or 1 and was fitted by least squares; family="binomial" gives probabilities.'
    if (own := fit.likelihood) is None:
        return
    if own.family.classes is not None:
        yield "The mean is the probability of {1}, as against {0}.".format(*own.family.classes)
    if own.dispersion is None and own.family.name not in ("gaussian", "gamma"):
        yield "y is overdispersed, so the tuning and the errors use the estimated scale."
    if own.separated:
        yield "The responses are separable, so they were shrunk slightly to keep the fit finite."


def _predictor_notes(item: Predictor) -> Iterator[str]:
    if item.domain.holes:
        stretches = (
            f"below {b:g}"
            if a == -np.inf
            else f"above {a:g}"
            if b == np.inf
            else f"between {a:g} and {b:g}"
            for a, b in item.domain.holes
        )
        asked = ", ".join(f"{start:g} to {end:g}" for start, end in item.excluded)
        reason = f"excluded: {asked}" if asked else "no training points"
        yield f"{item.name} has no slope {', '.join(stretches)} ({reason})."
    if item.preprocessing:
        yield f"The slope of {item.name} is for its curves after {item.preprocessing.method}."
    if item.recovery and item.recovery.share != 0:
        share = item.recovery.share
        what = "Gaps in" if share is None else f"{100 * share:.3g}% of the values of"
        yield f"{what} {item.name} were recovered from the curves' mean and covariance."
    if item.null is not None:
        level = bool(np.allclose(item.null[:, 0], trends(item.space)[:, 0]))
        count = item.null.shape[1] - level
        unknown = ["a constant"] * level + [f"{count} smooth trend(s)"] * bool(count)
        yield (
            f"The curves of {item.name} were normalised or filtered, so their slope is known only "
            f"up to {' and '.join(unknown)}, which it is given without."
        )
