"""The law of the response, and the response as that law needs it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fdaext._base import Array, options
from fdaext.inputs.numbers import own_floats
from fdaext.inputs.tables.frames import as_pandas, with_plain_types
from fdaext.inputs.tables.groups import plain_labels, positions_among
from fdaext.inputs.tables.index import check_counts

# statsmodels' classes. Its own link for the gamma family, the inverse, can give negative means.
_FAMILIES = {
    "gaussian": ("Gaussian", "Identity"),
    "binomial": ("Binomial", "Logit"),
    "poisson": ("Poisson", "Log"),
    "negative_binomial": ("NegativeBinomial", "Log"),
    "gamma": ("Gamma", "Log"),
}
_LINKS = (
    "Identity",
    "Log",
    "Logit",
    "Probit",
    "CLogLog",
    "LogLog",
    "Cauchy",
    "Sqrt",
    "InversePower",
)
_FEW_CLASSES = 10
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


@dataclass(frozen=True)
class Family:
    name: str = "gaussian"
    link: str = "Identity"
    alpha: float | None = None  # the negative binomial's variance is μ + alpha μ²
    classes: Array | None = None  # the labels of 0 and 1

    @classmethod
    def of(cls, given: Any) -> "Family":
        if isinstance(given, str):
            return cls(given, _FAMILIES[options.one_of("family", given, _FAMILIES)][1])
        names = {own: name for name, (own, _) in _FAMILIES.items()}
        name, link = names.get(type(given).__name__), type(getattr(given, "link", None)).__name__
        if name is None or link not in _LINKS:
            raise ValueError(
                f"family must be one of {list(_FAMILIES)}, or an instance of statsmodels' class "
                f"for it with one of the links {list(_LINKS)}; got {given!r}."
            )
        return cls(name, link, getattr(given, "alpha", None))

    @property
    def is_least_squares(self) -> bool:
        return (self.name, self.link) == ("gaussian", "Identity")

    @cached_property
    def law(self) -> Any:
        """As a statsmodels family."""
        from statsmodels.genmod import families

        extra = {"alpha": self.alpha or 1.0} if self.name == "negative_binomial" else {}
        return getattr(families, _FAMILIES[self.name][0])(
            getattr(families.links, self.link)(), **extra
        )

    def mean(self, linear: Array, variance: Array | float = 0.0) -> Array:
        """Over a Gaussian linear predictor. A link that can leave the range stops at its edge."""

        def inverse(values: Array) -> Array:
            if self.name != "gaussian" and self.link in ("Identity", "Sqrt", "InversePower"):
                values = np.maximum(values, 1e-300)
            with np.errstate(over="ignore"):
                means = self.law.link.inverse(values)
            return np.asarray(np.minimum(means, 1) if self.name == "binomial" else means)

        if not np.any(variance):
            return inverse(linear)
        nodes = zip(_NODES, _NODE_WEIGHTS / _NODE_WEIGHTS.sum(), strict=True)
        return np.asarray(sum(w * inverse(linear + x * np.sqrt(variance)) for x, w in nodes))

    def allows(self, values: Array, edge: bool = False) -> Array:
        """Whether each is a possible mean; or, with the `edge` of the range, a response."""
        if self.name == "gaussian":
            return np.asarray(np.isfinite(values))
        low = values >= 0 if edge and self.name != "gamma" else values > 0
        return low & (values <= 1 if self.name == "binomial" else np.isfinite(values))

    def check(self, responses: Array) -> None:
        if (outside := responses[~self.allows(responses, edge=True)]).size:
            needs = {
                "binomial": "two labels, or proportions with the trials as weights=",
                "gamma": "positive numbers",
            }
            raise ValueError(
                f"The {self.name} family needs {needs.get(self.name, 'counts of 0 or more')}, but "
                f"y holds {outside[0]:g}."
            )

    def coded(self, y: Any) -> Array:
        """New responses, which may be labels, as numbers."""
        if self.classes is None:
            return own_floats(as_pandas(y, "y"), "y").ravel()
        labels = np.ravel(as_pandas(y, "y"))
        flags = self.classes.dtype == bool and np.isin(labels, (0, 1)).all()
        codes = positions_among(self.classes, labels.astype(bool) if flags else labels)
        if (codes < 0).any():
            raise ValueError(f"y holds {labels[codes < 0][0]}, but the classes are {self.classes}.")
        return np.asarray(codes, dtype=float)


def read_response(y: Any, given: Any) -> tuple[Any, Family]:
    """Two labels become 0 and 1 in their sorted order, and by default make the family binomial."""
    family = Family() if given is None else Family.of(given)
    kind = getattr(getattr(y, "dtype", None), "kind", "O")
    if (given is None and kind in "fiu") or (given is not None and family.name != "binomial"):
        return y, family
    if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        y = y[:, 0]
    one_column = isinstance(y, pd.DataFrame) and y.shape[1] == 1
    kinds = {dtype.kind for dtype in y.dtypes} if isinstance(y, pd.DataFrame) else {kind}
    if kinds == {"b"} and np.ndim(y) == 2 and not one_column:
        return y, family if given else Family.of("binomial")
    if not (
        one_column or isinstance(y, pd.Series | list | tuple | pd.Categorical) or np.ndim(y) == 1
    ):
        return y, family
    column = (
        y
        if one_column
        else pd.Series(
            y if isinstance(y, pd.Series | pd.Categorical | list) else np.asarray(y)
        ).to_frame()
    )
    if pd.api.types.infer_dtype(column.iloc[:, 0]) in ("mixed", "unknown-array"):
        return y, family
    boolean = pd.api.types.infer_dtype(column.iloc[:, 0]) == "boolean"
    column = with_plain_types(column).iloc[:, 0]
    numbers = column.dtype.kind in "fiu" and not boolean
    if numbers and (given is None or column.dropna().between(0, 1).all()):
        return y, family
    labels = pd.Categorical(column).remove_unused_categories()
    if len(labels.categories) != 2:
        if isinstance(column.dtype, pd.CategoricalDtype) or (
            not numbers and 2 < len(labels.categories) <= _FEW_CLASSES
        ):
            raise ValueError(
                f"y has the {len(labels.categories)} classes {list(labels.categories)[:5]}, but a "
                "fit takes two. For more use AutoClassifier; if they are numbers, convert them."
            )
        return y, family
    coded = pd.Series(
        np.where(labels.codes < 0, np.nan, labels.codes),
        name=getattr(y, "name", None) if not one_column else column.name,
    )
    link = family.link if given is not None else "Logit"
    return coded, Family(
        "binomial",
        link,
        classes=plain_labels(labels.categories.astype(bool) if boolean else labels.categories),
    )


def total_offset(family: Family, offset: Any, exposure: Any) -> Array | None:
    total = None if offset is None else own_floats(as_pandas(offset, "offset"), "offset").ravel()
    if exposure is None:
        return total
    if family.link != "Log":
        raise ValueError(
            f"exposure= needs the log link, but the link is {family.link}; use offset=."
        )
    sizes = own_floats(as_pandas(exposure, "exposure"), "exposure").ravel()
    if (sizes <= 0).any():
        raise ValueError("exposure must be positive.")
    if total is not None and 1 not in (len(sizes), len(total)):
        check_counts({"exposure": sizes, "offset": total})
    return np.asarray(np.log(sizes) + (0 if total is None else total))
