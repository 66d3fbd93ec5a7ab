"""TIP3P's density, diffusion constant and O-O radial distribution."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from catalogue import NPT, SETTLING, WATER
from estimates import Estimate, mean_of_independent, mean_of_series
from gromacs import Array
from results import Findings, Results, Test, against_gromacs

CLOSEST = 0.25  # nm: closer pairs are too rare for normal statistics


def pieces(results: Results, name: str) -> Array:
    return np.concatenate([results.table(run)[name] for run in WATER])


def diffusion(results: Results) -> Estimate:
    """In 10⁻⁵ cm²/s, from MSD = 6 D t + constant at all lags but 0."""
    slopes = np.polyfit(results.table(WATER[0])["lags"][1:], pieces(results, "msd").T[1:], 1)[0]
    return mean_of_independent(slopes / 6 * 1000)


def radial_distribution(both: Sequence[Results], panels: Sequence[Axes]) -> Test:
    """Judged by its worst bin, whose chance is multiplied by the number of bins."""
    radii = both[0].table(WATER[0])["radii"]
    curves = [pieces(results, "rdf")[:, radii >= CLOSEST] for results in both]
    radii = radii[radii >= CLOSEST]
    ours, theirs = ([mean_of_independent(values) for values in curve.T] for curve in curves)
    differences = [one - other for one, other in zip(ours, theirs, strict=True)]

    for results, curve, line in zip(both, curves, ("-", "--"), strict=True):
        results.plot(panels[0], radii, curve.mean(axis=0), line)
    panels[0].set(xlabel="r, nm", ylabel="g(r)", title="O-O radial distribution")
    errors = np.array([difference.error for difference in differences])
    panels[1].fill_between(radii, -2 * errors, 2 * errors, color="lightgrey")
    panels[1].plot(radii, [difference.value for difference in differences], color="black", linewidth=1)
    panels[1].set(xlabel="r, nm", title="Brisk less GROMACS, and two standard errors")

    chances = [difference.chance() for difference in differences]
    worst = int(np.argmin(chances))
    name = f"g(r) at {radii[worst]:.2f} nm, the worst of {len(radii)} bins"
    chance = min(1, len(radii) * chances[worst])
    return Test(name, [str(ours[worst]), str(theirs[worst])], "The same", chance, errors[worst])


def judge(both: Sequence[Results], panels: Sequence[Axes]) -> Mapping[str, Findings]:
    densities = [mean_of_series(*(results.series(run, "Density", SETTLING) for run in WATER)) for results in both]
    # An oscillating volume averages out sooner than a relaxing one.
    sharper = [mean_of_series(results.series(NPT["parrinello-rahman"][0], "Density", SETTLING)) for results in both]
    tests = [
        against_gromacs("Density, kg/m³", densities),
        against_gromacs("Density with Parrinello-Rahman, kg/m³", sharper),
        against_gromacs("Diffusion constant, 10⁻⁵ cm²/s", [diffusion(results) for results in both]),
        radial_distribution(both, panels),
    ]
    return {"water": tests}
