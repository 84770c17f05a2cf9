"""Refuse data from which a slope or a covariate's effect cannot be learnt."""

import numpy as np

from fdaext._base import limits
from fdaext.core.products import CrossProducts
from fdaext.terms.layout import Layout


def refuse_degenerate(products: CrossProducts, layout: Layout) -> None:
    names, root = layout.covariate_names, products.root
    count = len(names)
    refuse_few(products.count, layout, "rows")
    peaks = np.abs(root).max(axis=0) / np.sqrt(products.weight)
    # Centring leaves rounding errors in proportion to the mean.
    rounding = 1e-14 * np.abs(products.mean)
    for j, name in enumerate(names):
        if peaks[j] <= rounding[j]:
            raise ValueError(
                f"The covariate {name!r} is constant; the model has its own intercept."
            )
        if abs(root[j, j]) / np.sqrt(products.weight) <= max(1e-10 * peaks[j], rounding[j]):
            raise ValueError(f"The covariate {name!r} is collinear with {names[:j]}; drop one.")
    _refuse_extreme("y", peaks[-1])
    for predictor, columns in zip(layout.predictors, layout.columns, strict=True):
        spread = peaks[count:][columns].max()
        if spread <= 10 * rounding[count:][columns].max():
            raise ValueError(
                f"The curves of {predictor.name} are identical, so they explain nothing."
            )
        _refuse_extreme(predictor.name, spread)
        if count and np.abs(root[count:, count:][:, columns]).max() <= 1e-10 * spread * np.sqrt(
            products.weight
        ):
            raise ValueError(f"The curves of {predictor.name} are collinear with the covariates.")


def refuse_few(count: int, layout: Layout, what: str) -> None:
    columns = layout.covariate_count
    if count < columns + 3:
        raise ValueError(
            f"{columns} covariate columns need at least {columns + 3} {what}; got {count}."
        )


def _refuse_extreme(name: str, spread: float) -> None:
    if not 1 / limits.LARGEST_SPREAD < spread < limits.LARGEST_SPREAD:
        raise ValueError(
            f"The spread of {name}, {spread:.1g}, is too extreme to compute with; rescale it."
        )
