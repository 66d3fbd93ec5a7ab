"""The free energy of decoupling ethanol from water, by `gmx bar` and by alchemlyb."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from alchemlyb import concat
from alchemlyb.estimators import MBAR, TI
from alchemlyb.parsing.gmx import extract_dHdl, extract_u_nk
from alchemlyb.postprocessors.units import to_kJmol
from loguru import logger
from matplotlib.axes import Axes

from catalogue import HYDRATION, SETTLING
from estimates import Estimate, mean_of_independent
from gromacs import Array, gmx
from results import Findings, Results, against_gromacs

TEMPERATURE = 298.15
BLOCKS = 10  # Errors come from these, since dH/dλ has slow modes that its correlation function hides.


def by_gmx_bar(files: Sequence[Path]) -> Estimate:
    text = gmx(files[0].parent, "bar", "-b", SETTLING, "-nbmin", BLOCKS, "-nbmax", BLOCKS, "-prec", 4, "-f", *files)
    value, error = re.findall(r"^total.*DG +(\S+) \+/- +(\S+)", text, re.MULTILINE)[0]
    return Estimate(float(value), float(error), BLOCKS - 1)


def by_alchemlyb(estimator: type, windows: Sequence[Any]) -> tuple[Estimate, Array]:
    """From a table for each window: the whole difference, and the free energy of each state."""

    def profile(tables: Sequence[Any]) -> Array:
        return np.array(to_kJmol(estimator().fit(concat(tables)).delta_f_).iloc[0])

    def block(n: int) -> list[Any]:
        return [table.iloc[n * len(table) // BLOCKS : (n + 1) * len(table) // BLOCKS] for table in windows]

    whole, parts = profile(windows), mean_of_independent(np.array([profile(block(n))[-1] for n in range(BLOCKS)]))
    return Estimate(whole[-1], parts.error, parts.freedom), whole


def free_energies(results: Results) -> tuple[dict[str, Estimate], Array]:
    """By each estimator, and MBAR's of each state."""
    with TemporaryDirectory() as work:
        files = [Path(work, f"{run.name}.xvg") for run in HYDRATION]
        for run, file in zip(HYDRATION, files, strict=True):
            file.write_text(results.text(run, "xvg"))
        estimates = {"`gmx bar`": by_gmx_bar(files)}
        for estimator, extract in ((TI, extract_dHdl), (MBAR, extract_u_nk)):
            tables = [extract(file, T=TEMPERATURE) for file in files]
            settled = [table[table.index.get_level_values("time") >= SETTLING] for table in tables]
            estimates[f"alchemlyb's {estimator.__name__}"], profile = by_alchemlyb(estimator, settled)
    return estimates, profile


def judge(both: Sequence[Results], panels: Sequence[Axes]) -> Mapping[str, Findings]:
    logger.disable("alchemlyb")
    estimates, profiles = zip(*map(free_energies, both), strict=True)
    states = np.arange(len(HYDRATION), dtype=float)
    for results, profile, line in zip(both, profiles, ("o-", "x--"), strict=True):
        results.plot(panels[0], states, profile, line)
    panels[0].set(xlabel="Window", ylabel="kJ/mol", title="Free energy by MBAR")
    panels[1].plot(states, profiles[0] - profiles[1], "o-", color="black", linewidth=1, markersize=3)
    panels[1].set(xlabel="Window", ylabel="kJ/mol", title="Brisk less GROMACS")
    return {"hydration": [against_gromacs(name, [each[name] for each in estimates]) for name in estimates[0]]}
