"""The results object that every linear model returns."""

from os import PathLike
from typing import Any

from fdaext._base import options
from fdaext.results.calibration import Calibration
from fdaext.results.comparisons import Comparisons
from fdaext.results.figures import Figures
from fdaext.storage.format import write


class FLMResults(Calibration, Comparisons, Figures):
    """A fitted functional linear model: estimates, predictions, inference and output.

    Methods that concern one slope take ``predictor=``, its name, which is needed only when the
    model has several.
    """

    def summary(
        self,
        yname: str | None = None,
        xname: list[str] | None = None,
        title: str | None = None,
        alpha: float = 0.05,
        *,
        smoothness: Any = None,
        radius: float | None = None,
    ) -> Any:
        """The fit, its tuning, the scalar terms and the risk figures, as a statsmodels ``Summary``.

        Parameters
        ----------
        yname, title : str, optional
            Replace the response's name and the heading.
        xname : list of str, optional
            Replace the names of the intercept and the covariates.
        alpha : float
            The significance level of intervals and limits.
        smoothness, radius
            An ellipsoid, as for `risk_bounds`.

        Returns
        -------
        statsmodels Summary
            Print it, or call ``as_latex``, ``as_html`` or ``as_csv``.
        """
        from fdaext.results.summary import summarise

        names = self._names
        risks = {
            name: self.risk_bounds(smoothness, radius, alpha, predictor=name) for name in names
        }
        tuning = {name: self._describe(j) for j, name in enumerate(names)}
        tests = {
            name: self.test_no_effect(name)
            for name in (x.name for x in self._fit.layout.predictors)
        }
        remarks = [*_ellipsoid(smoothness, radius), *self._remarks()]
        return summarise(
            self, self._inference, remarks, tuning, tests, risks, yname, xname, title, alpha
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit, without the training rows, to a file that `fdaext.load` reads.

        Parameters
        ----------
        path : str or path
            A file there is replaced only once the new one is complete.
        """
        write(path, self._forecast)

    def remove_data(self) -> None:
        """Let go of the training rows. What a loaded result can do still works."""
        self._inference.drop_rows()
        self._model = None

    def _remarks(self) -> list[str]:
        """Details for the foot of the summary."""
        return []

    def _describe(self, position: int) -> dict[str, Any]:
        """The lines of the summary that say what was chosen for one predictor."""
        predictor = self._fit.layout.predictors[position]
        values = self._fit.choices[position].values
        return {
            "domain": str(predictor.domain),
            "basis": str(predictor.space),
            **values,
        }


def _ellipsoid(smoothness: Any, radius: float | None) -> list[str]:
    if radius is None:
        return []
    weights = f"smoothness {smoothness:g}" if options.is_number(smoothness) else "the given weights"
    return [f"The bounds are over the ellipsoid of {weights} and radius {radius:g}."]
