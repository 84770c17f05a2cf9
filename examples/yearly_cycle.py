"""
A yearly cycle: the slope and its derivative
============================================

Which seasons' temperatures go with a wet climate, at 35 Canadian weather stations?
"""

# %%
import matplotlib.pyplot as plt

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
# Real climates are far from stationary, so the paper's series estimator is not the default.
print(results.test_stationarity())
