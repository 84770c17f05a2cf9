"""
Rates of convergence
====================

The measured risk of the default fit beside the minimax rates, for the slope, its derivative and
prediction. A rate holds up to a constant, so each is drawn through the last measured point.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np

from fdaext import theory

sizes = [100, 300, 1000, 3000, 10_000]
targets = {"slope": (0, 0), "derivative": (1, 1), "prediction": ("prediction", -1)}
_, axes = plt.subplots(1, 3, figsize=(11, 3.5), layout="constrained")
for ax, (name, (risk, s)) in zip(axes, targets.items(), strict=True):
    study = theory.risk_study("P-P smooth", sizes, risk=risk, runs=60)
    case = theory.Case("P-P", p=2.1, a=1, s=s)
    rate = np.array([case.rate(n) for n in sizes])
    ax.errorbar(sizes, study["risk"], 2 * study["risk_se"], marker="o", label="measured")
    ax.plot(sizes, rate / rate[-1] * study["risk"].iloc[-1], "--", label="minimax rate")
    ax.set(xscale="log", yscale="log", xlabel="n", ylabel="risk", title=name)
    ax.legend()

# %%
# The paper's assumptions, for these sequences.
print(theory.check_assumptions(10_000, omega=0, gamma=2.1, eigenvalues=lambda j: j**-2))
