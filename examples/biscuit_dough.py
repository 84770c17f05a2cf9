"""
Spectra: Mas and Pumo's biscuit doughs
======================================

Predict four ingredients from near-infrared spectra, and set the errors beside the published ones.
All tuning uses the 39 calibration doughs; the 31 validation doughs are only scored.
"""

# %%
import numpy as np
import pandas as pd
from skfda import FDataGrid
from skfda.representation.basis import BSplineBasis
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline

from fdaext import AutoRegressor, DerivativeFLM, DerivativeRegressor, SplineRegressor, datasets

data = datasets.fetch_biscuit_dough()
print(data.credit)
wavelengths = np.arange(1380, 2401, 4)
spectra = data.curves(wavelengths)[:, :, 0]
table = data.table
calibration = ((table["set"] == "calibration") & ~table["outlier"]).to_numpy()
validation = ((table["set"] == "validation") & ~table["outlier"]).to_numpy()


# %%
# The paper tunes by leave-one-out, and gives spline smoothing 8 knot intervals. The last two
# methods are fdaext's defaults.
def by_leave_one_out(estimator, components):
    candidates = {components: range(1, 13)}
    return GridSearchCV(estimator, candidates, scoring="neg_mean_squared_error", cv=LeaveOneOut())


methods = {
    "PLS": by_leave_one_out(PLSRegression(scale=False), "n_components"),
    "PCR": by_leave_one_out(make_pipeline(PCA(), LinearRegression()), "pca__n_components"),
    "Spline smoothing": SplineRegressor(BSplineBasis(n_basis=11), operator=2, method="cv"),
    "Ridge": SplineRegressor(operator=0, method="cv"),
    "FLRD": DerivativeRegressor(method="cv", length_scale=1),
    "DerivativeFLM": DerivativeRegressor(),
    "AutoFLM": AutoRegressor(),
}
ingredients = ["fat", "sucrose", "flour", "water"]
measured = pd.DataFrame(np.nan, list(methods), ingredients)
for ingredient in ingredients:
    y = table[ingredient].to_numpy()
    for name, method in methods.items():
        predictions = method.fit(spectra[calibration], y[calibration]).predict(spectra[validation])
        measured.loc[name, ingredient] = np.mean((predictions - y[validation]) ** 2)

# %%
# The published errors are from Mas and Pumo's table, which quotes PLS, PCR and Bayes wavelets from
# Brown, Fearn and Vannucci. Its penalties are in unstated units, so they cannot be reused.
published = {
    "PLS": [0.151, 0.583, 0.375, 0.105],
    "PCR": [0.160, 0.614, 0.388, 0.106],
    "Spline smoothing": [0.546, 0.471, 2.226, 0.183],
    "Ridge": [0.044, 0.494, 0.318, 0.087],
    "FLRD": [0.092, 0.450, 0.332, 0.069],
    "Bayes wavelet": [0.063, 0.449, 0.348, 0.050],
}
both = {"measured": measured, "published": pd.DataFrame(published, ingredients).T}
print(pd.concat(both, axis=1).round(3).to_string(na_rep=""))

# %%
# Why dough 23 is left out: fitted with the others, it has by far the largest Cook's distance.
curves = FDataGrid(spectra, wavelengths, argument_names=("wavelength (nm)",))
results = DerivativeFLM(table["water"].iloc[:40], curves[:40]).fit()
results.plot_diagnostics()

# %%
# The slope for water, without it.
DerivativeFLM(table["water"][calibration], curves[calibration]).fit().plot_slope()
