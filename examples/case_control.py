"""
Case against control, with repeated visits
==========================================

Does a brain tract's profile tell 100 patients with multiple sclerosis from 42 controls? The
patients were scanned at several visits, and the controls once.
"""

# %%
from fdaext import AutoFLM, datasets

dti = datasets.fetch_dti_visits()
print(dti.credit)
data = dti.table.copy()
data["tract"] = dti.curves

# %%
# A boolean response is binomial. With ``groups``, each subject counts once, however often scanned.
results = AutoFLM.from_formula("case ~ tract + sex", data, groups="subject").fit()
print(results.summary())

# %%
# The slope is on the scale of log odds. Lower anisotropy goes with the disease.
results.plot_effects()

# %%
# Each visit is predicted without any visit of its subject.
print(results.validate().round(3))
results.plot_validation()
