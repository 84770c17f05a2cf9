"""Turn a saved file back into the results object of its model."""

from os import PathLike
from typing import Any

from fdaext.inference.nonlinear import NonlinearForecast
from fdaext.results.auto import AutoResults
from fdaext.results.base import FLMResults
from fdaext.results.circular import CircularResults
from fdaext.results.derivative import DerivativeResults
from fdaext.results.nonlinear import NonlinearResults
from fdaext.storage.format import read

_RESULTS: dict[str, type[FLMResults]] = {
    "AutoFLM": AutoResults,
    "CircularFLM": CircularResults,
    "DerivativeFLM": DerivativeResults,
}


def load(path: str | PathLike[str]) -> Any:
    """Read a fit written by ``results.save``.

    The result predicts, gives intervals and bands and prints its summary. Residuals, influence
    and the linearity test need the training rows, which the file does not hold.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    FLMResults or NonlinearResults
        Of the class that the model returned.

    Raises
    ------
    ValueError
        If the file is damaged, or was written by a newer fdaext.
    """
    forecast = read(path)
    if isinstance(forecast, NonlinearForecast):
        return NonlinearResults(forecast)
    return _RESULTS.get(forecast.fit.model, FLMResults)(forecast.inference)
