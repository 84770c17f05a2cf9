"""
A covariate, and curves with gaps
=================================

A cognitive score against a brain tract's profile and sex, in 100 patients with multiple sclerosis.
"""

# %%
from fdaext import AutoFLM, datasets

dti = datasets.fetch_dti()
print(dti.credit)
data = dti.table.copy()
data["tract"] = dti.curves

# %%
# One profile has gaps. By default that is an error, so that no row is lost unnoticed.
try:
    AutoFLM.from_formula("pasat ~ tract + C(sex)", data).fit()
except ValueError as error:
    print(error)

# %%
# Recover the gaps from the other profiles, and allow the noise to differ between patients.
model = AutoFLM.from_formula("pasat ~ tract + C(sex)", data, missing="impute")
results = model.fit(cov_type="HC3")
print(results.summary())
print(results.test_linearity())
results.plot_slope()
