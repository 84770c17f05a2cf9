"""Self-tuning regression of a number on a curve, for scikit-fda."""

from importlib.metadata import version

from fdaext import datasets, simulate
from fdaext._base import FitWarning
from fdaext.models.circular import CircularFLM
from fdaext.models.derivative import DerivativeFLM
from fdaext.models.spline import SplineFLM
from fdaext.results.loading import load

__version__ = version("fdaext")
