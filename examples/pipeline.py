"""
In a scikit-learn pipeline
==========================

Smooth noisy curves with scikit-fda, regress on them, and let a grid search compare models.
"""

# %%
import numpy as np
import pandas as pd
from skfda import FDataGrid
from skfda.preprocessing.smoothing import BasisSmoother
from skfda.representation.basis import BSplineBasis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from fdaext import AutoRegressor, DerivativeRegressor, SplineRegressor, simulate

sample = simulate.with_derivatives(n=200, snr=10, seed=0)
noise = np.random.default_rng(0).normal(0, 0.1, sample.X.data_matrix.shape)
curves = FDataGrid(sample.X.data_matrix + noise, sample.X.grid_points)

smoother = BasisSmoother(BSplineBasis(n_basis=20), return_basis=True)
pipeline = Pipeline([("smooth", smoother), ("regress", AutoRegressor())])
candidates = {"regress": [AutoRegressor(), DerivativeRegressor(), SplineRegressor()]}
search = GridSearchCV(pipeline, candidates).fit(curves, sample.y)
print(pd.DataFrame(search.cv_results_)[["param_regress", "mean_test_score"]])

# %%
# The fitted step keeps the whole results object.
ax = search.best_estimator_["regress"].results_.plot_slope()
t = np.linspace(0, 1, 200)
ax.plot(t, sample.slope(t).ravel(), "k--", label="truth")
ax.legend()
