"""A family of priors on a function, from white noise to nearly band-limited."""

from collections.abc import Sequence
from dataclasses import dataclass

from fdaext._base import Array
from fdaext.core.ridge import Prior
from fdaext.terms.shapes import Shape


@dataclass(frozen=True)
class HilbertScale:
    """Orthonormal directions for a slope, and the number of cycles that each makes."""

    directions: Array
    cycles: Array
    periodic: bool
    local: Sequence[Shape] = ()  # further priors, whose variances are learnt along t

    def prior(self, decay: float, knee: float = 1) -> Prior:
        """Standard deviations that are level up to `knee` cycles, then fall as a power."""
        return Prior.proper(self.directions * (1 + (self.cycles / knee) ** 2) ** (-decay / 2))
