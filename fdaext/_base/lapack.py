"""LAPACK's status codes as errors."""

from typing import Any

import numpy as np
from scipy.linalg import lapack


def call(routine: str, *arguments: Any, **keywords: Any) -> list[Any]:
    """The outputs of one of scipy's bare wrappers, which are far faster on small matrices."""
    *outputs, status = getattr(lapack, routine)(*arguments, **keywords)
    if status:
        raise np.linalg.LinAlgError(f"LAPACK's {routine} failed with status {status}.")
    return list(outputs)
