"""
A yearly cycle: the slope and its derivative
============================================

Which seasons' temperatures go with a wet climate, at 35 Canadian weather stations?
"""

# %%
import matplotlib.pyplot as plt
import numpy as np

from fdaext import CircularFLM, datasets

weather = datasets.fetch_canadian_weather()
print(weather.credit)
model = CircularFLM(weather.table["log10_precipitation"], weather.curves)
results = model.fit()
print(results.summary())

# %%
# ``risk=1`` aims the choice of m at the derivative.
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
results.plot_slope(left)
model.fit(risk=1).plot_slope(right, derivative=1)

# %%
# How m was chosen, and how fast the Fourier coefficients' variances fall.
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
results.plot_selection(left)
results.plot_eigenvalues(right)

# %%
# Single days say little, but a mild early winter clearly goes with a wet climate.
results.plot_effects()

# %%
# A bound on the slope's risk needs a radius. The fitted coefficients, on a period of 1, give a
# floor for it, and the bound is shown at multiples of that.
squares = results.params.iloc[1:].to_numpy() ** 2 * results.period
floor = squares @ np.arange(1, len(squares) + 1) ** 4
for multiple in (1, 3, 10):
    print(
        f"radius {multiple * floor:.2f}:",
        results.risk_bounds(2, multiple * floor)["upper"].round(4),
    )

# %%
# Real climates are far from stationary, so the paper's series estimator is not the default.
print(results.test_stationarity())
