"""Reduces the output of a run, of whatever length, to small tables."""

import lzma
import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np

from catalogue import HYDRATION, SETTLING, VELOCITIES, WATER, Folder, Run
from gromacs import Array, energies, gmx, read_xvg

BOLTZMANN = 0.0083144626  # kJ/mol/K
PIECE = 100.0  # ps: so much longer than water's memory that pieces count as independent


def water_structure(output: Path, end: float) -> dict[str, Array]:
    """The oxygens' mean square displacement and radial distribution, with a row for each piece of the trajectory."""
    edges = np.linspace(SETTLING, end, max(1, round((end - SETTLING) / PIECE)) + 1)
    displacements, distributions = [], []
    for first, last in pairwise(edges):
        common = ("-s", "md.tpr", "-f", "md.xtc", "-b", first, "-e", last, "-sel", "name OW")
        gmx(output, "msd", *common, "-trestart", 2, "-maxtau", 11, "-o", "msd.xvg")
        gmx(output, "rdf", *common, "-ref", "name OW", "-bin", 0.01, "-rmax", 1, "-o", "rdf.xvg")
        lags, displacement = read_xvg(output / "msd.xvg")
        radii, distribution = read_xvg(output / "rdf.xvg")
        displacements.append(displacement)
        distributions.append(distribution)
    return {"lags": lags, "msd": np.array(displacements), "radii": radii, "rdf": np.array(distributions)}


def half_step_excess(output: Path) -> dict[str, Array]:
    """By how many K the reported temperatures of the first molecule and of the rest are too high, at each step.

    With leap-frog, a mode of frequency ω reads (ω dt)²/12 too hot at half steps, and (ω dt)²/6 too cold at full steps.
    The excess is thus a third of the difference between the two, which is the kinetic energy of half a step's kick.
    """
    tpr, trr = gmx(output, "dump", "-s", "md.tpr"), gmx(output, "dump", "-f", "md.trr")
    kinds = [np.array(re.findall(r" m= *([^,]+),", text), dtype=float) for text in tpr.split("moltype (")[1:]]
    blocks = re.findall(r"moltype += (\d+).*\n +#molecules += (\d+)", tpr)
    masses = np.concatenate([np.tile(kinds[int(kind)], int(count)) for kind, count in blocks])
    freedoms = np.array(re.findall(r"nrdf:(.*)", tpr)[0].split(), dtype=float)
    velocities = np.array(re.findall(r"v\[ *\d+\]=\{(.*),(.*),(.*)\}", trr), dtype=float).reshape(-1, len(masses), 3)
    twice_kinetic = masses * ((np.diff(velocities, axis=0) / 2) ** 2).sum(axis=2)
    return {"excess": np.add.reduceat(twice_kinetic, [0, len(kinds[0])], axis=1) / (3 * BOLTZMANN * freedoms)}


def reduce(folder: Folder, engine: str, run: Run, facts: Mapping[str, Array]) -> None:
    output, table = folder.output(engine, run), folder.table(engine, run)
    table.parent.mkdir(parents=True, exist_ok=True)
    for suffix in ("log", "xvg") if run in HYDRATION else ("log",):
        text = (output / f"md.{suffix}").read_bytes()
        folder.table(engine, run, f"{suffix}.xz").write_bytes(lzma.compress(text, preset=1))

    columns = {**facts, **(energies(output, run.terms) if run.terms else {})}
    try:
        if run is VELOCITIES:
            columns |= half_step_excess(output)
        if run in WATER:
            columns |= water_structure(output, columns["time"][-1])
    finally:  # The energies are worth keeping in any case. Their file has single precision.
        np.savez_compressed(table, allow_pickle=False, **{name: np.float32(values) for name, values in columns.items()})
