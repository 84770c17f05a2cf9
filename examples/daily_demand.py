"""
Daily demand from temperature: linear beside nonlinear
======================================================

Adelaide uses most electricity on hot days and on cold ones, which no single slope can say. Fit four
years, and predict the fifth.
"""

# %%
import matplotlib.pyplot as plt
import pandas as pd

from fdaext import NonlinearModel, datasets

adelaide = datasets.fetch_adelaide()
print(adelaide.credit)
data = adelaide.table.assign(weekend=(adelaide.table["day"] % 7).isin([0, 6]))
data["temperature"] = adelaide.curves
past, future = data.iloc[-5 * 365 : -365], data.iloc[-365:]

# %%
# Consecutive days have related errors, so whole stretches of them are held out.
formula = "log_peak_demand ~ temperature + weekend"
results = NonlinearModel.from_formula(formula, past, correlation="ar1").fit()
print(results.test_linearity())
print(results.summary())

# %%
# Demand also grew over the years, which neither fit was told, so both predict too little.
fits = {"linear": results.linear, "nonlinear": results}
print(
    pd.DataFrame({name: x.validate("log_peak_demand", future) for name, x in fits.items()}).round(3)
)
_, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained", sharey=True)
for ax, (name, fit) in zip(axes, fits.items(), strict=True):
    fit.plot_validation("log_peak_demand", future, ax=ax).set_title(name)

# %%
# Warming by 1 °C all day lowers the peak on a cold day, and raises it on a hot one.
curves = future["temperature"].array
effects = results.local_slope(future).to_grid(curves.grid_points).integrate()
_, ax = plt.subplots(layout="constrained")
ax.plot(curves.data_matrix.mean(axis=1), 100 * effects, ".")
ax.axhline(0, color="0.5", lw=0.8)
ax.set(xlabel="mean temperature (°C)", ylabel="change in the peak for 1 °C more (%)")
