"""
Where along a spectrum the effect lies
======================================

Which wavelengths tell of the fat in 215 samples of meat?
"""

# %%
from fdaext import AutoFLM, datasets

data = datasets.fetch_tecator()
print(data.credit)
results = AutoFLM(data.table["fat"], data.curves).fit()

# %%
# Neighbouring wavelengths rise and fall together, so the slope at any one is poorly determined.
results.plot_slope()

# %%
# Its average over a window is known far better. The map tries many places and widths at once.
results.plot_effects()

# %%
# The change in predicted fat, in percent, if absorbance rises by 0.01 over a stretch. It holds the
# rest of the spectrum fixed, so the stretch beside a peak acts as its baseline.
for start, end in ((920, 940), (940, 960)):
    low, high = results.effect(start, end).conf_int()[0] / 100
    print(f"{start} to {end} nm: {low:.1f} to {high:.1f}")
