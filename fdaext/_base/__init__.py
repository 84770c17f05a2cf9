"""What every layer shares: the array type, the stated limits and checks of options."""

import inspect
import warnings
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray

# The dtype is left open because numpy's stubs lose it in ordinary arithmetic.
Array: TypeAlias = NDArray[Any]


class FitWarning(UserWarning):
    """The requested fit was computed, but it is unlikely to be what you want."""


def warn(message: str) -> None:
    """Issue a `FitWarning` that points at the user's own line."""
    package, frame, level = str(Path(__file__).parents[1]), inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FitWarning, stacklevel=level)
