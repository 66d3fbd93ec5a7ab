"""The area per lipid and the volume of membrane-68k."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from catalogue import MEMBRANE, SETTLING
from estimates import Estimate, mean_of_series
from gromacs import Array
from results import Findings, Results, against_gromacs

LIPIDS_IN_A_LEAFLET = 137
AREA_MEMORY = 10_000  # ps: a generous correlation time


def areas(results: Results) -> Array:
    return results.series(MEMBRANE, "Box-X") * results.series(MEMBRANE, "Box-Y") / LIPIDS_IN_A_LEAFLET


def mean_area(results: Results) -> Estimate:
    """A run cannot measure a correlation time near its own length, so a short one is taken for a random walk.

    Over a walk from a given start, the variance of the mean is twice the expected variance of the samples.
    """
    series = areas(results)
    if results.reached(MEMBRANE)[1] > 4 * AREA_MEMORY:
        return mean_of_series(series)
    return Estimate(float(series.mean()), math.sqrt(2) * float(series.std()))


def judge(both: Sequence[Results], panels: Sequence[Axes]) -> Mapping[str, Findings]:
    for results in both:
        times = results.series(MEMBRANE, "time")
        shown = slice(None, None, 1 + len(times) // 500)
        results.plot(panels[0], times[shown], areas(results)[shown])
        results.plot(panels[1], times[shown], results.series(MEMBRANE, "Volume")[shown])
    panels[0].set(xlabel="Time, ps", ylabel="nm²", title="Area per lipid")
    panels[1].set(xlabel="Time, ps", ylabel="nm³", title="Volume")
    volumes = [mean_of_series(results.series(MEMBRANE, "Volume", SETTLING)) for results in both]
    area = against_gromacs("Area per lipid, nm²", [mean_area(results) for results in both])
    return {"membrane": [area, against_gromacs("Volume, nm³", volumes)]}
