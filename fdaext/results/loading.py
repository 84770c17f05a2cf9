"""Turn a saved file back into the results object of its model."""

from os import PathLike

from fdaext.results.auto import AutoResults
from fdaext.results.base import FLMResults
from fdaext.results.circular import CircularResults
from fdaext.results.derivative import DerivativeResults
from fdaext.storage.format import read

_RESULTS: dict[str, type[FLMResults]] = {
    "AutoFLM": AutoResults,
    "CircularFLM": CircularResults,
    "DerivativeFLM": DerivativeResults,
}


def load(path: str | PathLike[str]) -> FLMResults:
    """Read a fit written by ``results.save``.

    The result predicts, gives intervals and bands and prints its summary. Residuals, influence
    and the linearity test need the training rows, which the file does not hold.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    FLMResults
        Of the class that the model returned.

    Raises
    ------
    ValueError
        If the file is damaged, or was written by a newer fdaext.
    """
    inference = read(path)
    return _RESULTS.get(inference.fit.model, FLMResults)(inference)
