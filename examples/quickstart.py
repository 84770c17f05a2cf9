"""
Quickstart
==========

Real El Niño cycles, then simulations in which the slope is known. It needs no network.
"""

# %%
# How does a year of sea temperatures bear on the next January to March?
from fdaext import AutoFLM, CircularFLM, DerivativeFLM, datasets, simulate

el_nino = datasets.load_el_nino()
results = AutoFLM(el_nino.table["next_quarter"], el_nino.curves).fit()
print(results.summary())
results.plot_slope()

# %%
# Comte and Johannes' model, on periodic curves whose slope is two bumps.
sample = simulate.circular("bumps", n=2000, snr=20, seed=0)
results = CircularFLM(sample.y, sample.X).fit()
print(results.summary())
share = sample.loss(results.slope) / (sample.coefficients**2).sum()
print(f"Squared error of the slope: {share:.1%} of its squared norm\n")

# %%
# Mas and Pumo's model, on a response that depends on the curves and their derivatives.
sample = simulate.with_derivatives(n=205, snr=20, seed=0)
results = DerivativeFLM(sample.y[:200], sample.X[:200]).fit()
print(results.summary())
new = results.get_prediction(sample.X[200:]).summary_frame()
print(new[["mean", "obs_ci_lower", "obs_ci_upper"]].assign(observed=sample.y[200:]).round(2))
