"""How often nominal 95% bands, intervals and limits hold. Usage: band_coverage.py [runs] [seed]"""

import sys
from itertools import product

import numpy as np
import pandas as pd
import scenarios
import settings
from joblib import Parallel, delayed
from scipy import integrate
from scipy.stats import norm
from skfda import FDataGrid

from fdaext import AutoFLM, CircularFLM, DerivativeFLM, SplineFLM, simulate

SIZES = (50, 200, 1000, 5000)
SIGNAL_TO_NOISE = (4, 50)
NOT_DIFFERENTIABLE = ("P-P rough", "kink")
CASES = [
    *product(("CircularFLM", "AutoFLM"), simulate.SETTINGS),
    *product(("SplineFLM", "DerivativeFLM", "AutoFLM"), settings.SLOPES),
]


def fit(model, name, y, X, t, derivative):
    if model == "CircularFLM":
        return CircularFLM(y, X, grid=t, period=1).fit(risk=derivative)
    if model == "AutoFLM":
        return AutoFLM(y, X, grid=t, period=None if name in settings.SLOPES else 1).fit()
    return {"SplineFLM": SplineFLM, "DerivativeFLM": DerivativeFLM}[model](y, X, grid=t).fit()


def band_figures(results, t, truth, derivative):
    band = results.conf_band(t, derivative=derivative)
    joint = results.conf_band(t, derivative=derivative, simultaneous=True)
    error = np.abs(band["slope"] - truth)
    figures = {
        "pointwise": np.mean(error <= band["upper"] - band["slope"]),
        "simultaneous": float(np.all(error <= joint["upper"] - joint["slope"])),
        "half_width": np.mean(band["upper"] - band["slope"]),
        "squared_error": np.mean(error**2),
    }
    return {name + "'" * derivative: value for name, value in figures.items()}


def window_coverage(results, t, slope):
    """Of effects over a twentieth and a fifth of the domain, with the slope known on all of `t`."""
    covered = []
    for width, start in product((len(t) // 20, len(t) // 5), range(5, 3 * len(t) // 4, 20)):
        own = slice(start, start + width + 1)
        low, high = results.effect(t[start], t[start + width]).conf_int()[0]
        covered.append(low <= integrate.simpson(slope[own], x=t[own]) <= high)
    return np.mean(covered)


def spiky_run(model, scenario, seed):
    problem = scenarios.simulate(scenario, seed)
    curves = FDataGrid(problem.X, problem.t, domain_range=(0, 1))
    results = model(problem.y, curves).fit()
    inside = slice(13, -13) if model is DerivativeFLM else slice(None)
    figures = band_figures(results, problem.t[inside], problem.slope[inside], 0)
    noise = np.random.default_rng(seed).standard_normal(scenario.n)
    table = model(noise, curves).fit().effect_map()
    return {
        "model": model.__name__,
        **{name: figures[name] for name in ("pointwise", "simultaneous")},
        "windows": window_coverage(results, problem.t, problem.slope),
        "map flags noise": (table["lower"] * table["upper"] > 0).any(),
    }


def spiky(runs, seed):
    cells = product(
        (AutoFLM, SplineFLM, DerivativeFLM), scenarios.SCENARIOS, range(seed, seed + runs)
    )
    rows = Parallel(2)(delayed(spiky_run)(*cell) for cell in cells if cell[1].family == "spiky")
    print("Spiky slopes", pd.DataFrame(rows).groupby("model").mean().round(3).to_string(), sep="\n")


def one_run(model, name, n, snr, random):
    truth = settings.truth(name, random)
    noise = np.linalg.norm(truth.effects) / np.sqrt(snr)
    X, signal = truth.draw(n, random)
    y = signal + noise * random.standard_normal(n)
    results = fit(model, name, y, X, truth.t, 0)
    inside = slice(13, -13, 2) if model == "DerivativeFLM" else slice(None, None, 2)
    figures = band_figures(results, truth.t[inside], truth.slope[inside], 0)
    figures["windows"] = window_coverage(results, truth.t, truth.slope)
    if name not in NOT_DIFFERENTIABLE:
        aimed = fit(model, name, y, X, truth.t, 1) if model == "CircularFLM" else results
        figures |= band_figures(aimed, truth.t[inside], truth.derivative[inside], 1)

    new, mean = truth.draw(200, random)
    frame = results.get_prediction(new).summary_frame()
    inside = norm.cdf(frame["obs_ci_upper"], mean, noise) - norm.cdf(
        frame["obs_ci_lower"], mean, noise
    )
    effects = results.predict(truth.components) - results.intercept
    error = noise**2 + results.intercept**2 + np.sum((effects - truth.effects) ** 2)
    risk = results.risk_bounds()
    return figures | {
        "mean": np.mean(frame["mean_ci_lower"].le(mean) & frame["mean_ci_upper"].ge(mean)),
        "new response": inside.mean(),
        "mse_upper holds": float(risk["prediction_mse_upper"] > error),
        "mse_upper / true": risk["prediction_mse_upper"] / error,
        "mse / true": risk["prediction_mse"] / error,
    }


def one_setting(model, name, n, snr, runs, seed):
    random = np.random.default_rng([seed, CASES.index((model, name)), n, snr])
    means = pd.DataFrame([one_run(model, name, n, snr, random) for _ in range(runs)]).mean()
    for mark in ("", "'"):
        if "half_width" + mark in means:
            means["width" + mark] = means["half_width" + mark] / np.sqrt(
                means["squared_error" + mark]
            )
    return {"model": model, "setting": name, "n": n, "snr": snr, **means}


def study(runs, seed):
    jobs = product(CASES, SIZES, SIGNAL_TO_NOISE)
    return pd.DataFrame(
        Parallel(2)(delayed(one_setting)(*case, n, snr, runs, seed) for case, n, snr in jobs)
    )


def report(table):
    by_model = table.groupby("model", sort=False)
    large = table[table["n"] >= 200].groupby("model")
    summary = {
        "pointwise, mean": by_model["pointwise"].mean(),
        "pointwise, worst setting": by_model["pointwise"].min(),
        "simultaneous, mean": by_model["simultaneous"].mean(),
        "windows, mean": by_model["windows"].mean(),
        "half-width / RMSE, median": by_model["width"].median(),
        "derivative: pointwise, mean": by_model["pointwise'"].mean(),
        "derivative: share of settings at 0.85": by_model["pointwise'"].agg(
            lambda x: np.mean(x.dropna() >= 0.85)
        ),
        "derivative: simultaneous, mean": by_model["simultaneous'"].mean(),
        "derivative: half-width / RMSE, median": by_model["width'"].median(),
        "interval for the mean, mean": by_model["mean"].mean(),
        "new response, worst setting": by_model["new response"].min(),
        "new response, best setting": by_model["new response"].max(),
        "prediction_mse / true, mean": by_model["mse / true"].mean(),
        "prediction_mse_upper holds": by_model["mse_upper holds"].mean(),
        "upper / true from n = 200, worst setting": large["mse_upper / true"].max(),
    }
    print(pd.DataFrame(summary).T.round(3).to_string())


if __name__ == "__main__":
    runs, seed = map(int, [*sys.argv[1:], *("12", "1000")[len(sys.argv) - 1 :]])
    spiky(runs, seed)
    report(study(runs, seed))
