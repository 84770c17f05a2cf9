"""What a space of functions on [0, 1] offers, and how it sits on the user's axis."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from skfda import FDataBasis

from fdaext._base import Array


@dataclass(frozen=True)
class Domain:
    """The interval of the user's t that is mapped to [0, 1]."""

    start: float
    end: float

    @property
    def length(self) -> float:
        return self.end - self.start

    def to_unit(self, points: Array) -> Array:
        return (points - self.start) / self.length

    def from_unit(self, points: Array) -> Array:
        return self.start + points * self.length

    def __str__(self) -> str:
        return f"[{self.start:.12g}, {self.end:.12g}]"


class Space(ABC):
    """A finite basis on [0, 1]. Spaces are hashable, so that their operators can be cached."""

    size: int
    periodic: bool

    @property
    @abstractmethod
    def breaks(self) -> Array:
        """Points between which the functions are easy to integrate."""

    @abstractmethod
    def values(self, points: Array, derivative: int = 0) -> Array:
        """The functions, or a derivative of them, with shape (points, size)."""

    @abstractmethod
    def has_derivative(self, order: int) -> bool:
        """Whether that derivative is a function other than zero."""

    @abstractmethod
    def user_basis(self, domain: Domain) -> Any:
        """The scikit-fda basis that spans this space on `domain`."""

    @property
    def user_names(self) -> list[str]:
        """Of the functions in `user_basis`."""
        return list(map(str, range(self.size)))

    @abstractmethod
    def to_user(self, domain: Domain) -> Array:
        """The matrix from a slope's coefficients here to those in `user_basis`.

        It includes the division by the domain's length that keeps ∫ slope X unchanged.
        """

    def slope(self, coefficients: Array, domain: Domain, **names: Any) -> FDataBasis:
        return FDataBasis(self.user_basis(domain), self.to_user(domain) @ coefficients, **names)
