"""A long run of Brisk ends well, and its memory does not grow."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from catalogue import SOAK
from estimates import block_means
from gromacs import Array
from results import Bound, Findings, Results

GROWTH_LIMIT = 0.01


def growth(place: str, memory: Array) -> Bound:
    """From a tenth of the run, when everything has been used once, to the last samples before the end."""
    early, late = memory[len(memory) // 10], memory[-10:-2].max()
    kept = bool(late <= early * (1 + GROWTH_LIMIT))
    name = f"{place} memory after a tenth and at the end, MiB"
    return Bound(name, [f"{early:.1f}, {late:.1f}"], f"{GROWTH_LIMIT:.0%} of growth", kept)


def judge(both: Sequence[Results], panels: Sequence[Axes]) -> Mapping[str, Findings]:
    brisk = both[0]
    table, steps = brisk.table(SOAK), brisk.reached(SOAK)[0]
    ended = steps == SOAK.steps and table["status"] == 0
    bounds = [Bound("Steps, and exit status", [f"{steps}, {table['status']:.0f}"], f"{SOAK.steps}, 0", bool(ended))]

    seconds, host, total, own = table["memory"].T
    device = total if np.isnan(own).all() else own
    for place, memory, line in (("Host", host, "-"), ("Device", device, "--")):
        if not np.isnan(memory).all():
            bounds.append(growth(place, memory))
            brisk.plot(panels[0], seconds[:-2], memory[:-2], line)
    panels[0].set(xlabel="Wall time, s", ylabel="MiB", title="Host and device (dashed) memory", ylim=0)
    brisk.plot(panels[1], block_means(table["time"], 200) / 1000, block_means(table["Density"], 200))
    panels[1].set(xlabel="Time, ns", ylabel="kg/m³", title="Density")
    return {"soak": bounds}
