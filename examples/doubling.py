"""
Why the two penalties are tied
==============================

Mas and Pumo's theorem lets the outer penalty β fall much faster than the inner one α. Each of their
two terms then fits all of y, and the prediction tends to twice the truth. Such a fit warns.
"""

# %%
import warnings

import matplotlib.pyplot as plt

from fdaext import DerivativeFLM, FitWarning, simulate

sample = simulate.with_derivatives(n=500, snr=50, seed=0)
model = DerivativeFLM(sample.y, sample.X)
_, ax = plt.subplots(layout="constrained")
for alpha, beta in [(1e-2, 1e-6), (1e-4, 1e-4), (1e-6, 1e-3)]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FitWarning)
        results = model.fit(inner_penalty=alpha, outer_penalty=beta, length_scale=1)
    print(f"α = {alpha:g}, β = {beta:g}:", caught[0].message if caught else "no warning")
    ax.plot(sample.signal, results.fittedvalues, ".", label=f"α = {alpha:g}, β = {beta:g}")
ax.axline((0, 0), slope=1, color="0.3", lw=1)
ax.set(xlabel="true mean of y", ylabel="prediction")
ax.legend()

# %%
# The paper's own leave-one-out search stays near the diagonal α = β.
model.fit("cv", length_scale=1).plot_selection()
