"""Thermostats and barostats, by the physical_validation package."""

import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout

import numpy as np
import physical_validation as pv
from matplotlib.axes import Axes
from scipy import stats

from catalogue import CONTROL, NPT, NVT, NVT_OFTEN, SETTLING, Run
from estimates import Estimate, inefficiency
from gromacs import Array
from results import Findings, Results, Test, against_theory

UNITS = pv.data.UnitData.units("GROMACS")
METHODS = {
    "V-rescale": NVT["v-rescale"],
    "`sd`": NVT["sd"],
    "Nose-Hoover chain, `md-vv`": NVT["nose-hoover-chain"],
    "Nose-Hoover": NVT["nose-hoover"],
    "Nose-Hoover, `nsttcouple = 2`": NVT_OFTEN,
    "C-rescale, V-rescale": NPT["c-rescale"],
    "Parrinello-Rahman, Nose-Hoover": NPT["parrinello-rahman"],
    "Berendsen's two": CONTROL,
}


def state(run: Run) -> tuple[float, float]:
    return float(run.settings["ref-t"]), float(run.settings.get("ref-p", 0))


def simulation(results: Results, run: Run, spacing: float, **terms: str) -> pv.data.SimulationData:
    """The terms, thinned to `spacing` times the longest correlation of any of them or of its square."""
    series = {name: results.series(run, term, SETTLING) for name, term in terms.items()}
    longest = max(inefficiency((values - values.mean()) ** power) for values in series.values() for power in (1, 2))
    thinned = {name: values[:: math.ceil(spacing * longest)] for name, values in series.items()}
    atoms, (temperature, pressure) = results.atoms(run), state(run)
    # Rigid water has a constraint for each atom. The checks compare the volumes of two NVT runs but do not use them.
    system = pv.data.SystemData(atoms, nconstraints=atoms, ndof_reduction_tra=3, ndof_reduction_rot=0)
    kind, fixed = ("NPT", {"pressure": pressure}) if pressure else ("NVT", {"volume": 1})
    ensemble = pv.data.EnsembleData(kind, natoms=atoms, temperature=temperature, **fixed)
    return pv.data.SimulationData(
        UNITS, system=system, ensemble=ensemble, observables=pv.data.ObservableData(**thinned)
    )


def printed(check: Callable[..., Sequence[float]], pattern: str, *data: object, **options: object) -> list[Estimate]:
    """The package returns only deviations, and prints the estimates with their errors."""
    with redirect_stdout(io.StringIO()) as text:
        check(*data, verbosity=1, data_is_uncorrelated=True, **options)
    return [Estimate(float(value), float(error)) for value, error in re.findall(pattern, text.getvalue())]


def kinetic_temperatures(results: Results, run: Run) -> list[Estimate]:
    """The temperatures that the mean and the width of the kinetic energy imply."""
    # The package's bootstrap takes samples to be independent. At twice the inefficiency, its errors are 2% too small.
    data = simulation(results, run, 2, kinetic_energy="Kinetic En.")
    pattern = r"T\(\w+\) = (\S+) \+- (\S+)"
    return printed(pv.kinetic_energy.distribution, pattern, data, bs_repetitions=2000, bootstrap_seed=1)


def interval(results: Results, runs: Sequence[Run]) -> Estimate:
    """The difference of temperature or pressure that the ratio of two runs' distributions implies."""
    terms = {"potential_energy": "Potential"} | ({"volume": "Volume"} if state(runs[0])[1] else {})
    # This check allows for the correlation that remains.
    data = [simulation(results, run, 0.5, **terms) for run in runs]
    try:
        return printed(pv.ensemble.check, r"Estimated d[TP].*\n +(\S+) +\+/- (\S+)", *data)[0]
    except pv.util.error.InputError:  # The distributions overlap too little, which fails the test.
        return Estimate(math.nan, math.nan)


def interval_test(both: Sequence[Results], name: str, runs: Sequence[Run], control: bool) -> Test:
    warmer, denser = np.subtract(state(runs[1]), state(runs[0]))
    name += ": ΔT" if warmer else ": ΔP"
    return against_theory(name, [interval(results, runs) for results in both], warmer or denser, control)


def histogram(samples: Array, edges: Array) -> Array:
    return np.asarray(np.histogram(samples, edges)[0] / len(samples) / np.diff(edges))


def draw(both: Sequence[Results], panels: Sequence[Axes]) -> None:
    run = NVT["v-rescale"][0]
    exact = stats.gamma(both[0].atoms(run) - 1.5, scale=UNITS.kb * state(run)[0])
    edges = np.linspace(exact.ppf(0.0005), exact.ppf(0.9995), 25)
    middles = (edges[1:] + edges[:-1]) / 2
    panels[0].plot(middles, exact.pdf(middles), color="grey", linewidth=0.5)
    for results in both:
        results.plot(panels[0], middles, histogram(results.series(run, "Kinetic En.", SETTLING), edges), "o")
    panels[0].set(xlabel="Kinetic energy, kJ/mol", ylabel="Density", title="V-rescale, with the exact curve")

    runs = NPT["c-rescale"][:2]
    volumes = [[results.series(run, "Volume", SETTLING) for run in runs] for results in both]
    edges = np.linspace(np.quantile(volumes[0][0], 0.02), np.quantile(volumes[0][1], 0.98), 13)
    middles = (edges[1:] + edges[:-1]) / 2
    for results, (low, high) in zip(both, volumes, strict=True):
        ratio = np.log(histogram(high, edges) / histogram(low, edges))
        results.plot(panels[1], middles, ratio - ratio.mean(), "o")
    bar_nm3 = 0.0602214  # kJ/mol
    slope = (state(runs[0])[1] - state(runs[1])[1]) * bar_nm3 / (UNITS.kb * state(runs[0])[0])
    panels[1].plot(middles, slope * (middles - middles.mean()), color="grey", linewidth=0.5)
    panels[1].set(xlabel="Volume, nm³", ylabel="Log ratio of two pressures", title="C-rescale, with the exact slope")


def judge(both: Sequence[Results], panels: Sequence[Axes]) -> Mapping[str, Findings]:
    kinetic, intervals = [], []
    for name, runs in METHODS.items():
        (base, *others), control = runs, runs is CONTROL
        means, widths = zip(*(kinetic_temperatures(results, base) for results in both), strict=True)
        if not control:
            kinetic.append(against_theory(f"{name}: mean", means, state(base)[0]))
        kinetic.append(against_theory(f"{name}: width", widths, state(base)[0], control))
        intervals += [interval_test(both, name, (base, other), control) for other in others]
    draw(both, panels)
    return {"kinetic": kinetic, "intervals": intervals}
