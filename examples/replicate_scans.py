"""
From replicate scans to a checked prediction
============================================

Each of 34 liquid mixtures was scanned at 12 temperatures. Calibrate on two thirds of the mixtures,
hand the calibration over as a file, and use it on the rest.
"""

# %%
import tempfile
from pathlib import Path

import numpy as np

import fdaext

data = fdaext.datasets.fetch_mixtures()
print(data.credit)
y, mixture = data.table["ethanediol"].to_numpy(), data.table["mixture"].to_numpy()
new = mixture % 3 == 0

# %%
# With ``groups``, a mixture counts once, and is held out with all its scans.
results = fdaext.AutoFLM(y[~new], data.curves[~new], groups=mixture[~new]).fit()
print(results.summary())
results.plot_validation()

# %%
# Whoever gets the file needs none of the training data.
with tempfile.TemporaryDirectory() as folder:
    results.save(Path(folder, "ethanediol.zip"))
    calibration = fdaext.load(Path(folder, "ethanediol.zip"))
print(calibration.validate(y[new], data.curves[new]).round(3))

# %%
# Check a spectrum before you trust its prediction. The last of these three is given a spike.
spectra = data.curves.data_matrix[np.flatnonzero(new)[[3, 5, 7]], :, 0]
spectra[-1, 200] += 0.02
table = calibration.get_prediction(spectra).summary_frame()[
    ["mean", "obs_ci_lower", "obs_ci_upper"]
]
print(table.round(3).assign(outside=calibration.check(spectra)["outside"]))
