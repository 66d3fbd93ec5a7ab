"""Without a thermostat: the drift and fluctuation of the energy, and the temperatures of solute and solvent."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from scipy.signal import detrend

from catalogue import NVE_PROTEIN, NVE_WATER, SETTLING, TIME_STEPS, VELOCITIES, Run
from estimates import Estimate, block_means, mean_of_independent, mean_of_series
from gromacs import Array
from results import Bound, Findings, Results, against_theory

DRIFT_UNIT = 1e-4  # kJ/mol/ps per atom
DRIFT_LIMIT = 5  # a tenth of the default verlet-buffer-tolerance
RATIO_TOLERANCE = 0.1


def energy_per_atom(results: Results, run: Run) -> tuple[Array, Array]:
    """The times and the total energy as 50 means, counted from the first."""
    table = results.table(run)
    energy = block_means(table["Total Energy"], 50) / results.atoms(run)
    return block_means(table["time"], 50), energy - energy[0]


def drift(results: Results, run: Run) -> Estimate:
    """The energy makes a random walk, so its increments are independent where its values are not."""
    times, energy = energy_per_atom(results, run)
    return mean_of_independent(np.diff(energy[::5]) / np.diff(times[::5]) / DRIFT_UNIT)


def fluctuation(results: Results, run: Run) -> float:
    """The RMS distance from a line through each 0.5 ps, which keeps the drift out."""
    energy = results.series(run, "Total Energy")
    return float(detrend(energy[: len(energy) // 25 * 25].reshape(-1, 25)).std())


def temperature_difference(results: Results) -> Estimate:
    """The protein's less the solvent's, without the excess that half-step velocities give to each."""
    protein, solvent = (results.series(NVE_PROTEIN, term, SETTLING) for term in ("T-Protein", "T-non-Protein"))
    excess = results.table(VELOCITIES)["excess"].mean(axis=0)
    return mean_of_series((protein - excess[0]) - (solvent - excess[1]))


def judge(both: Sequence[Results], panels: Sequence[Axes]) -> Mapping[str, Findings]:
    bounds = []
    for run, name, line in ((NVE_WATER, "water", "--"), (NVE_PROTEIN, "protein-24k", "-")):
        drifts = [drift(results, run) for results in both]
        kept = abs(drifts[0].value) <= max(DRIFT_LIMIT, 1.5 * abs(drifts[1].value))
        limit = f"{DRIFT_LIMIT}, or 1.5 times GROMACS's"
        bounds.append(Bound(f"Drift of {name}, 10⁻⁴ kJ/mol/ps per atom", [*map(str, drifts)], limit, kept))
        for results in both:
            results.plot(panels[0], *energy_per_atom(results, run), line)
    panels[0].set(xlabel="Time, ps", ylabel="Energy per atom, kJ/mol", title="Protein, and water (dashed)")

    sizes = [{step: fluctuation(results, run) for step, run in TIME_STEPS.items()} for results in both]
    for long, short in pairwise(TIME_STEPS):
        expected, ratios = (long / short) ** 2, [size[long] / size[short] for size in sizes]
        kept = abs(ratios[0] / expected - 1) <= RATIO_TOLERANCE
        name = f"Fluctuation at {long} fs over that at {short} fs"
        bounds.append(Bound(name, [f"{r:.2f}" for r in ratios], f"{expected:g} within {RATIO_TOLERANCE:.0%}", kept))
    steps = np.array(list(TIME_STEPS), dtype=float)
    panels[1].loglog(steps, sizes[0][2] * (steps / 2) ** 2, color="grey", linewidth=0.5)
    for results, size, mark in zip(both, sizes, "ox", strict=True):
        results.plot(panels[1], steps, np.array(list(size.values())), mark)
    panels[1].minorticks_off()
    panels[1].set_xticks(steps, [f"{step:g}" for step in steps])
    panels[1].set(xlabel="Time step, fs", ylabel="RMS fluctuation, kJ/mol", title="Water, with a line of slope 2")

    differences = [temperature_difference(results) for results in both]
    equipartition = against_theory("Protein less solvent, K", differences, 0)
    return {"conservation": bounds, "equipartition": [equipartition]}
