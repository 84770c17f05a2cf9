"""The trigonometric basis, in Comte and Johannes' order: 1, cos, sin, cos, sin, ..."""

from dataclasses import dataclass

import numpy as np
from skfda.representation.basis import FourierBasis

from fdaext._base import Array
from fdaext.spaces.space import Domain, Space


@dataclass(frozen=True)
class FourierSpace(Space):
    size: int  # odd, so that every cosine has its sine
    periodic = True

    @property
    def harmonics(self) -> Array:
        return np.arange(1, self.size + 1) // 2

    @property
    def breaks(self) -> Array:
        return np.linspace(0, 1, self.size + 1)

    def values(self, points: Array, derivative: int = 0) -> Array:
        speed = 2 * np.pi * self.harmonics[1::2]
        angle = np.outer(points, speed) + derivative * np.pi / 2
        height = np.sqrt(2) * speed**derivative
        values = np.empty((len(points), self.size))
        values[:, 0] = derivative == 0
        values[:, 1::2] = height * np.cos(angle)
        values[:, 2::2] = height * np.sin(angle)
        return values

    def has_derivative(self, order: int) -> bool:
        return order == 0 or self.size > 1

    def __str__(self) -> str:
        return f"{self.size} Fourier functions"

    def user_basis(self, domain: Domain) -> FourierBasis:
        return FourierBasis((domain.start, domain.end), n_basis=self.size, period=domain.length)

    @property
    def user_names(self) -> list[str]:
        waves = (f"{wave} {k}" for k in range(1, self.size // 2 + 1) for wave in ("sin", "cos"))
        return ["const", *waves]

    def to_user(self, domain: Domain) -> Array:
        # scikit-fda puts the sine first, and counts the phase from t = 0, not from the start.
        angle = 2 * np.pi * self.harmonics[1::2] * (domain.start / domain.length % 1)
        first = np.arange(1, self.size, 2)
        second = first + 1
        rotation = np.eye(self.size)
        rotation[first, first] = np.sin(angle)
        rotation[first, second] = rotation[second, first] = np.cos(angle)
        rotation[second, second] = -np.sin(angle)
        scaled: Array = rotation / np.sqrt(domain.length)
        return scaled
