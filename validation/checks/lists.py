"""The pressure of martini-24k against the age of the pair lists."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from catalogue import MARTINI
from estimates import Estimate, block_means, mean_of_independent
from gromacs import Array
from results import Bound, Findings, Results

LIMIT = 0.5  # bar
INTERVALS = {
    "outer": r"(?:searched|outer list: updated) every +(\d+)",
    "inner": r"(?:pruned|inner list: updated) every +(\d+)",
}


def lives(results: Results, term: str, which: str) -> Array:
    """The pressure at each step, with a row for each life of the list."""
    # GROMACS's log goes on to describe a list that it does not use.
    log = re.sub(r"At tolerance.*\n.*\n.*\n", "", results.text(MARTINI))
    intervals = set(re.findall(INTERVALS[which], log))
    if len(intervals) != 1:
        raise RuntimeError(f"The log of {results.engine} gives no single interval for the {which} list.")
    life, pressure = int(intervals.pop()), results.series(MARTINI, term)
    return pressure[: len(pressure) // life * life].reshape(-1, life)


def trend(pressures: Array) -> Estimate:
    """From a list's first step to its last. The next list's first step stands in, since it is only one step away."""
    return mean_of_independent(block_means(pressures[:-1, -1] - pressures[1:, 0], 50))


def judge(both: Sequence[Results], panels: Sequence[Axes]) -> Mapping[str, Findings]:
    bounds = []
    for which in INTERVALS:
        for term in MARTINI.terms:
            trends = [trend(lives(results, term, which)) for results in both]
            kept = abs(trends[0].value) + 2 * trends[0].error <= LIMIT
            bounds.append(
                Bound(f"`{term}`, {which} list", [*map(str, trends)], f"{LIMIT}, with two errors added", kept)
            )

    for panel, results in zip(panels, both, strict=True):
        for term, line in zip(MARTINI.terms, ("-", "--", ":"), strict=True):
            means = lives(results, term, "inner").mean(axis=0)
            results.plot(panel, np.arange(len(means), dtype=float), means - means.mean(), line)
        panel.set(xlabel="Steps since the pruning", ylabel="Pressure less its mean, bar", ylim=(-LIMIT, LIMIT))
        panel.set_title("xx, yy (dashed) and zz (dotted)")
    return {"lists": bounds}
