"""Self-tuning regression of a number on a curve, for scikit-fda."""

from importlib.metadata import version

from fdaext import datasets, simulate, theory
from fdaext._base import FitWarning
from fdaext.inference.hypotheses import HypothesisTest
from fdaext.inference.influence import Influence
from fdaext.models.auto import AutoFLM
from fdaext.models.circular import CircularFLM
from fdaext.models.classifier import AutoClassifier, NonlinearClassifier
from fdaext.models.derivative import DerivativeFLM
from fdaext.models.nonlinear import NonlinearModel
from fdaext.models.regressors import (
    AutoRegressor,
    CircularRegressor,
    DerivativeRegressor,
    NonlinearRegressor,
    SplineRegressor,
)
from fdaext.models.spline import SplineFLM
from fdaext.results.auto import AutoResults
from fdaext.results.base import FLMResults
from fdaext.results.circular import CircularResults
from fdaext.results.derivative import DerivativeResults
from fdaext.results.loading import load
from fdaext.results.means import MeanPrediction
from fdaext.results.nonlinear import NonlinearResults

__version__ = version("fdaext")

__all__ = [
    "AutoClassifier",
    "AutoFLM",
    "AutoRegressor",
    "AutoResults",
    "CircularFLM",
    "CircularRegressor",
    "CircularResults",
    "DerivativeFLM",
    "DerivativeRegressor",
    "DerivativeResults",
    "FLMResults",
    "FitWarning",
    "HypothesisTest",
    "Influence",
    "MeanPrediction",
    "NonlinearClassifier",
    "NonlinearModel",
    "NonlinearRegressor",
    "NonlinearResults",
    "SplineFLM",
    "SplineRegressor",
    "datasets",
    "load",
    "simulate",
    "theory",
]
