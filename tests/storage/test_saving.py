import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import HOURS, close, daily
from skfda import FDataGrid

import fdaext

SAVED = Path(__file__).parents[1] / "saved"
FORMULA = "y ~ load + C(group, contr.sum) + poly(age, 2) + center(np.log(age)):group"


def table():
    y, X = daily()
    X[::7, 5] = np.nan
    curves = FDataGrid(X, HOURS, argument_names=("hour",))
    age = 20 + np.arange(80) * 37 % 50
    return pd.DataFrame(
        {"y": y, "load": curves, "age": age, "group": np.resize([1, 2, 5], 80).astype(str)}
    )


def fit(model):
    return model.from_formula(FORMULA, table(), missing="impute").fit(cov_type="HC3")


def outputs(results):
    new = table().iloc[:3]
    return {
        "params": results.params,
        "bse": results.bse,
        "intervals": results.get_prediction(new).summary_frame(),
        "band": results.conf_band([2, 9, 20]),
        "risk": results.risk_bounds(),
    }


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["fit.json"])
    change(document)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**members, "fit.json": json.dumps(document)}.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def saved(tmp_path):
    fit(fdaext.CircularFLM).save(tmp_path / "fit")
    return tmp_path / "fit"


def test_a_loaded_result_works_without_the_rows(model, tmp_path):
    results = fit(model)
    results.save(tmp_path / "first")
    fdaext.load(tmp_path / "first").save(str(tmp_path / "second"))
    loaded = fdaext.load(tmp_path / "second")
    assert type(loaded) is type(results)
    assert str(loaded.summary()) == str(results.summary())
    assert loaded.slope == results.slope
    pd.testing.assert_frame_equal(loaded.selection, results.selection)
    for name, expected in outputs(results).items():
        close(outputs(loaded)[name], expected, 1e-10)
    results.remove_data()
    for without_rows in (loaded, results):
        with pytest.raises(ValueError, match="needs the training rows"):
            without_rows.get_influence()


@pytest.mark.parametrize("version", [1, 2])
def test_files_of_every_format_version_open_whole(model, version):
    """The samples hold `fit(model)`, and the JSON its `outputs`, as that version wrote them."""
    results = fdaext.load(SAVED / f"v{version}-{model.__name__}.zip")
    expected = json.loads((SAVED / f"v{version}-outputs.json").read_text())[model.__name__]
    for name, value in outputs(results).items():
        close(value, expected[name], 1e-7)
    assert "C(group, contr.sum)" in str(results.summary())


def nonlinear_fit():
    data = table().assign(y=lambda x: (x["y"] - 3) ** 2, subject=np.arange(80) // 2)
    return fdaext.NonlinearModel.from_formula(
        FORMULA, data, missing="impute", groups="subject"
    ).fit()


def nonlinear_outputs(results):
    new = table().iloc[:3]
    return {
        "intervals": results.get_prediction(new).summary_frame(),
        "slopes": results.local_slope(new).coefficients,
        "effects": results.random_effects,
        "risk": results.risk_bounds(),
    }


def test_a_nonlinear_file_opens_whole():
    """The sample holds `nonlinear_fit()`."""
    results = fdaext.load(SAVED / "v2-NonlinearModel.zip")
    expected = json.loads((SAVED / "v2-outputs.json").read_text())["NonlinearModel"]
    for name, value in nonlinear_outputs(results).items():
        close(value, expected[name], 1e-6)
    assert results.selection.loc["linear", "weight"] < 0.5


def test_damage_is_reported(saved):
    content = saved.read_bytes()
    middle = len(content) // 2
    flipped = (
        content[:middle]
        + bytes(byte ^ 255 for byte in content[middle : middle + 80])
        + content[middle + 80 :]
    )
    for damaged in (b"", b"a,b\n1,2\n", content[:-40], flipped):
        saved.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged or is not"):
            fdaext.load(saved)


def test_a_newer_file_asks_for_an_upgrade(saved):
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        fdaext.load(rewritten(saved, lambda document: document.update(version=99)))


@pytest.mark.parametrize("code", ["print(age)", "age.sum()", "np.load(age)", "[x for x in age]"])
def test_a_file_cannot_carry_code(saved, code):
    def plant(document):
        document["fit"]["layout"]["formula"]["terms"][1] = [[code, "python"]]

    with pytest.raises(ValueError, match="more than arithmetic"):
        fdaext.load(rewritten(saved, plant))


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    before = saved.read_bytes()

    def full_disk(*_, **__):
        raise OSError("no space left")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="no space"):
        fit(fdaext.SplineFLM).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_over_a_file_keeps_its_permissions(saved):
    saved.chmod(0o640)
    fit(fdaext.SplineFLM).save(saved)
    assert saved.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", ["absent/fit.zip", "fit/below.zip", "."])
def test_an_error_names_the_users_path(saved, name):
    with pytest.raises(OSError, match=r"Errno") as caught:
        fit(fdaext.SplineFLM).save(saved.parent / name)
    assert caught.value.filename == str(saved.parent / name)
    assert ".tmp" not in str(caught.value)
